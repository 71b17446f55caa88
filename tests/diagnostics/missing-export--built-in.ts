import { createHsah } from "node:crypto";

export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };

export async function run(context, args) {
  return createHsah("sha256").digest("hex");
}
