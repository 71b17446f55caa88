export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };
const outputSchema = { type: "object", additionalProperties: false, required: [], properties: {} };

export async function run(context, args) {
  if (args.api) await context.agent("review", "Review the API.", { outputSchema });
  if (args.web) await context.agent("review", "Review the client.", { outputSchema });
  return null;
}
