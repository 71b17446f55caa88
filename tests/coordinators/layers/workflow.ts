// Default, namespace and type imports, re-exports, a cycle and a live binding.
import type { WorkflowContext } from "codex-dynamic-workflows";
import { Unused } from "a-package-of-types";
import review, { asked, Finding } from "./lib/index.ts";
import * as prompts from "./lib/prompts.mjs";

export { meta } from "./lib/index.ts";

export async function run(context: WorkflowContext, _args: Unused) {
  const findings: Finding[] = [];
  for (const area of ["api", "web"]) findings.push(await review(context, area, prompts.about(area)));
  return { findings, asked };
}
