export const meta = { name: "example", description: "An example.", argsSchema: {} };

const outputSchema = {
  type: "object",
  additionalProperties: false,
  required: ["accepted"],
  properties: { accepted: { type: "boolean" } },
};
const writer = { mode: "mutating", outputSchema, verification: { prompt: "Check.", outputSchema } };

export function run({ parallel, phase, agent }) {
  return parallel("both", {
    api: () => phase("api", () => agent("a", "Edit.", { ...writer, ownership: ["api/**"], workspaceKey: "edit" })),
    web: () => phase("web", () => agent("b", "Edit.", { ...writer, ownership: ["web/**"], workspaceKey: "edit" })),
  });
}
