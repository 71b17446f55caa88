// An async generator, and a hand-made limit on concurrency.
const outputSchema = { type: "object", additionalProperties: false, required: ["page"], properties: { page: { type: "string" } } };

export const meta = { name: "generator", description: "Pages, one by one.", argsSchema: {} };

async function* pages(context: any) {
  for (let number = 0; ; number++) yield context.agent(`page-${number}`, `Read page ${number}.`, { outputSchema });
}

export async function run(context: any) {
  const read: unknown[] = [];
  await context.phase("read", async () => {
    for await (const page of pages(context)) if (read.push(page) === 2) break;
  });
  const queue = ["x", "y"].map((name) => () => context.agent(name, `Check ${name}.`, { outputSchema }));
  await context.phase("check", () => Promise.all(Array.from({ length: 2 }, async () => {
    while (queue.length > 0) await queue.shift()!();
  })));
  return read.length;
}
