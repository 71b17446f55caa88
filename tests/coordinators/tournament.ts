// Recursion, and work whose amount depends on it.
const outputSchema = { type: "object", additionalProperties: false, required: ["first"], properties: { first: { type: "boolean" } } };

export const meta = { name: "tournament", description: "Pairs, until one is left.", argsSchema: { type: "object" } };

export async function run(context: any, { entrants = ["a", "b", "c"] }: { entrants?: string[] }) {
  async function winner(names: string[]): Promise<string> {
    if (names.length === 1) return names[0]!;
    const half = Math.ceil(names.length / 2);
    const [left, right] = await Promise.all([winner(names.slice(0, half)), winner(names.slice(half))]);
    await context.agent(names.join("."), `Is ${left} better than ${right}?`, { outputSchema });
    return left;
  }
  return { winner: await winner(entrants) };
}
