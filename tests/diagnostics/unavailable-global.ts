export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };

export async function run(context, args) {
  return (await fetch(args.url)).json();
}
