// A counting loop around `try`, and a helper that takes the context.
import { setTimeout as sleep } from "node:timers/promises";

const outputSchema = { type: "object", additionalProperties: false, required: ["ok"], properties: { ok: { type: "boolean" } } };

async function retry<T>(times: number, work: (attempt: number) => Promise<T>): Promise<T> {
  let last: unknown;
  for (let attempt = 1; attempt <= times; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      last = error;
      await sleep(2 ** attempt);
    }
  }
  throw last;
}

const ask = (context: any, id: string, prompt: string) =>
  retry(3, (attempt) => context.agent(`${id}-${attempt}`, prompt, { outputSchema }));

export const meta = { name: "retry-wrapper", description: "Tries again by hand.", argsSchema: {} };

export async function run(context: any) {
  return [await ask(context, "build", "Does it build?"), await ask(context, "test", "Do the tests pass?")];
}
