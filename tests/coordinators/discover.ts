// Items that come from an answer, with keys made by built-ins.
import { createHash } from "crypto";
import * as path from "node:path";
import assert from "node:assert/strict";

const strict = (properties: object) => ({ type: "object", additionalProperties: false, required: Object.keys(properties), properties });
const short = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 6);

export const meta = { name: "discover", description: "Find files, then read each.", argsSchema: {} };

export async function run(context: any) {
  const { files } = await context.agent("find", "List the files.", {
    outputSchema: strict({ files: { type: "array", minItems: 1, maxItems: 5, items: { enum: ["src/a.rs"], type: "string" } } }),
  });
  assert.ok(files.length > 0);
  return context.pipeline(
    "files",
    [...new Set<string>(files)].sort((a, b) => a.localeCompare(b)),
    (file: string) => context.agent(`${path.basename(file, ".rs")}-${short(file)}`, `Read ${file}.`, { outputSchema: strict({ gist: { type: "string" } }) }),
    { concurrency: 2, key: short },
  );
}
