// Constants, `parallel`, and `input`.
import type { WorkflowContext } from "codex-dynamic-workflows";

const NOTE = {
  type: "object",
  additionalProperties: false,
  required: ["note"],
  properties: { note: { type: "string" } },
} as const;

export const meta = { name: "fan-out", description: "Two views, then one.", argsSchema: {} } satisfies object;

export const run = async (context: WorkflowContext) => {
  const views = await context.phase("views", () =>
    context.parallel("both", {
      api: () => context.agent("api", "Describe the API.", { outputSchema: NOTE }),
      web: () => context.agent("web", "Describe the client. Never write import (x) or {{this}}.", { outputSchema: NOTE }),
    }),
  );
  return context.agent("sum", "Sum up.", { input: views, outputSchema: NOTE, phaseId: "final" });
};
