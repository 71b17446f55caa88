import { readFileSync } from "node:fs";

export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };

export async function run(context, args) {
  return readFileSync("notes.md", "utf8");
}
