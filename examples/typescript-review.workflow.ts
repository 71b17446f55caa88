// Reviews a directory from several angles at once, then merges what the reviewers found.
//
//   codex-dw run examples/typescript-review.workflow.ts
//   codex-dw run examples/typescript-review.workflow.ts --arg path=src

import type { WorkflowContext, WorkflowMetadata } from "codex-dynamic-workflows";

interface Finding {
  file: string;
  problem: string;
}

/** An object schema in the strict form that the model is held to. */
const strict = (properties: Record<string, unknown>) => ({
  type: "object",
  additionalProperties: false,
  required: Object.keys(properties),
  properties,
});

const findings = { type: "array", items: strict({ file: { type: "string" }, problem: { type: "string" } }) };

export const meta: WorkflowMetadata = {
  name: "typescript-review",
  description: "Review a directory from several angles, then merge the findings.",
  argsSchema: {
    type: "object",
    additionalProperties: false,
    properties: {
      path: { type: "string", default: "." },
      angles: {
        type: "array",
        items: { type: "string" },
        maxItems: 8,
        default: ["correctness", "security", "missing tests"],
      },
    },
  },
};

export async function run({ phase, pipeline, agent, log }: WorkflowContext, args: { path: string; angles: string[] }) {
  const reviews = await phase("review", () =>
    pipeline("angles", args.angles, async (angle, index) => {
      const review = await agent<{ findings: Finding[] }>(
        `angle-${index}`,
        `Review ${args.path} for ${angle}. Report only problems that you can point to in a file.`,
        { outputSchema: strict({ findings }) },
      );
      return { angle, findings: review.findings };
    }),
  );
  await log("reviews finished", { findings: reviews.flatMap((review) => review.findings).length });

  return phase("synthesis", () =>
    agent<{ summary: string; findings: Finding[] }>(
      "merge",
      "Merge these reviews. Drop duplicates, check each finding against the code, and put the worst first.",
      { input: reviews, outputSchema: strict({ summary: { type: "string" }, findings }) },
    ),
  );
}
