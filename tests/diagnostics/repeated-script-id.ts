export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };
const outputSchema = { type: "object", additionalProperties: false, required: [], properties: {} };

export async function run(context, args) {
  return context.pipeline("files", ["a.rs", "b.rs"], (file) => context.agent("review", `Review ${file}.`, { outputSchema }));
}
