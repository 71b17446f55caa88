// Options and a schema that are filled in after they are made.
const schema: any = { type: "object", additionalProperties: false, required: [], properties: {} };
for (const name of ["summary", "risk"]) {
  schema.required.push(name);
  schema.properties[name] = { type: "string" };
}

export const meta = { name: "built-options", description: "Nothing is constant.", argsSchema: {} };

export async function run(context: any) {
  const options: any = {};
  options.outputSchema = schema;
  let round = 0;
  const notes = [];
  while (notes.length < 2) notes.push(await context.agent("note-" + round++, "Take a note.", options));
  return notes;
}
