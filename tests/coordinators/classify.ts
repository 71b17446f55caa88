// One id on branches that exclude each other.
const outputSchema = { type: "object", additionalProperties: false, required: ["kind"], properties: { kind: { type: "string", enum: ["bug"] } } };

export const meta = { name: "classify", description: "Classify, then act.", argsSchema: { type: "object" } };

export async function run(context: any, args: any) {
  const { agent } = context;
  if (args.quick) return agent("classify", "Guess the kind.", { outputSchema });
  const { kind } = await agent("classify", "Find the kind.", { outputSchema });
  switch (kind) {
    case "bug":
      return await agent("act", "Find the cause.", { outputSchema });
    case "idea":
      return await agent("act", "Weigh it.", { outputSchema });
    default:
      return null;
  }
}
