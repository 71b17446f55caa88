export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };

export async function run(context, args) {
  return context.agent("review", "Review.", { outputSchema: );
}
