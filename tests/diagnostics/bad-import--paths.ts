import "./helpers";
import "./bad-import.js";
import "../typescript/declarations.ts";

export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };

export async function run(context, args) {
  return import(args.plugin);
}
