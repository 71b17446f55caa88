// A table of reviewers, `Promise.all`, and schemas that are built.
const object = (...names: string[]) => ({
  type: "object",
  additionalProperties: false,
  required: names,
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
});

const REVIEWERS = [
  { id: "security", effort: "high", fields: ["risk"] },
  { id: "style", effort: "low", fields: ["nit", "praise"] },
];

export const meta = {
  name: "promise-all",
  description: ["A table", "of reviewers."].join(" "),
  argsSchema: { type: "object", properties: { model: { type: "string" } } },
};

export async function run({ agent }: any, args: { model?: string }) {
  const answers = await Promise.all(
    REVIEWERS.map(({ id, effort, fields }) =>
      agent(id, `Review for ${id}.`, {
        reasoningEffort: effort,
        ...(args.model && { model: args.model }),
        outputSchema: object(...fields),
      }),
    ),
  );
  return Object.assign({}, ...answers);
}
