// CommonJS, in each of its spellings.
import schemas = require("./schemas.cjs");
import { shout } from "./text.cts";

export const meta = { name: "legacy", description: "CommonJS helpers.", argsSchema: {} };

export async function run(context: any) {
  const answer = await context.agent("ask", shout("answer"), { outputSchema: schemas.answer });
  return { answer, prompt: shout("answer") };
}
