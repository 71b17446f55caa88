// Type tests: the code that the declarations must accept, infer types for and reject.

import type { Outcome, WorkflowContext } from "codex-dynamic-workflows";

const outputSchema = { type: "object" } as const;

export async function run({ agent, approve, command, loop, parallel, pipeline }: WorkflowContext) {
  const count = () => agent<{ count: number }>("count", "Count.", { outputSchema, timeout: "90s", retries: 1 });
  const both: { one: { count: number }; two: string } = await parallel("both", { one: count, two: () => "two" });
  const some: Outcome<number>[] = await pipeline("some", ["a"], async (name) => name.length, { onError: "continue" });
  const last: { count: number } = await loop("again", count, { maxIterations: 3, until: (value) => value.count > 1 });
  const { exitCode } = await command("test", ["cargo", "test"], { allowFailure: true });
  await approve("gate", "Go on?");

  // @ts-expect-error An agent needs an outputSchema.
  await agent("bare", "Answer.", {});
  // @ts-expect-error A command is an argv array, not a shell command line.
  await command("shell", "cargo test");
  // @ts-expect-error A branch is a function.
  await parallel("started", { one: count() });
  return { both, some, last, exitCode };
}
