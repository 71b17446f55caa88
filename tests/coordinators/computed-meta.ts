// Top-level await, and a `meta` that only running can tell.
const settings = await Promise.resolve(JSON.parse('{"profile":"medium","topic":"caching"}'));

export const meta = {
  name: "computed-meta",
  description: `About ${settings.topic}.`,
  profile: settings.profile,
  argsSchema: { type: "object", properties: { topic: { type: "string", default: settings.topic } } },
};

export function run(context: any, args: { topic: string }) {
  const outputSchema = { type: "object", additionalProperties: false, required: ["text"], properties: { text: { type: "string" } } };
  return context
    .agent("draft", `Write about ${args.topic}.`, { outputSchema })
    .then((draft: any) => context.agent("polish", `Polish: ${draft.text}`, { outputSchema }))
    .then((polished: any) => ({ topic: args.topic, ...polished }));
}
