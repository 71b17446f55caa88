export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };
const outputSchema = { type: "object", additionalProperties: false, required: [], properties: {} };

export async function run(context, args) {
  await context.agnet("review", "Review.", { outputSchema });
  await context.agent("two words", "Review.", { outputSchema, model: undefined });
  await context.parallel("both", { api: context.agent("api", "Review the API.", { outputSchema }) });
  return context.pipeline("files", args.files, (file) => file, { concurency: 2 });
}
