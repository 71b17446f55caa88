export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };
const outputSchema = { type: "object", additionalProperties: false, required: [], properties: {} };

export async function run(context, args) {
  const today = new Date().toISOString();
  return context.agent("review", `Review what changed before ${today}.`, { outputSchema });
}
