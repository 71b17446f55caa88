export const meta = {
  name: "script",
  description: "One call of each kind that a script can make.",
  argsSchema: { type: "object" },
  setup: [["touch", "ignored"]],
};

const createSchema = (name: string, type: string) => ({
  type: "object",
  additionalProperties: false,
  required: [name],
  properties: { [name]: { type } },
});

export async function run({ agent, command, phase, pipeline }: any) {
  const outputSchema = createSchema("text", "string");
  const topic = await agent("plain", "Name a topic.", { outputSchema });
  await command("before", ["echo", topic.text]);
  await pipeline("items", ["a"], (name: string) => agent(`draft-${name}`, "Draft.", { input: { name }, outputSchema }));
  await phase("edit", () =>
    agent("create", "Create a.txt.", {
      mode: "mutating",
      ownership: ["a.txt"],
      outputSchema,
      verification: {
        prompt: "Verify the change.",
        commands: [["test", "-f", "a.txt"]],
        outputSchema: createSchema("accepted", "boolean"),
      },
    }),
  );
  await agent("read", "Read the files.", { outputSchema });
  return (await command("after", ["cat", "a.txt"])).stdout;
}
