// Enums, a namespace, parameter properties and private fields.
import type { WorkflowContext } from "codex-dynamic-workflows";

enum Depth { Quick = "low", Thorough = "high" }

namespace Schemas {
  export const verdict = { type: "object", additionalProperties: false, required: ["verdict"], properties: { verdict: { type: "string" } } };
}

abstract class Role {
  #asked = 0;
  constructor(protected readonly context: WorkflowContext, private depth: Depth = Depth.Quick) {}
  abstract get title(): string;
  ask(question: string) {
    return this.context.agent(`${this.title}-${++this.#asked}`, question, { reasoningEffort: this.depth, outputSchema: Schemas.verdict });
  }
}

class Judge extends Role {
  override get title() { return this.constructor.name.toLowerCase(); }
}

export const meta = { name: "class-based", description: "Objects hold the context.", argsSchema: {} };

export async function run(context: WorkflowContext) {
  const judge = new Judge(context, Depth.Thorough);
  return context.phase("court", async () => [await judge.ask("Guilty?"), await judge.ask("Sure?")]);
}
