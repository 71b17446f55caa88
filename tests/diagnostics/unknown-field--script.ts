export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };
const outputSchema = { type: "object", additionalProperties: false, required: [], properties: {} };

export async function run({ agent }) {
  const shared = { outputSchema, reasoningEfort: "low" };
  return agent("review", "Review.", { ...shared, mode: "mutating" });
}
