export const meta = { name: "review", description: "Review the code.", argsSchema: { type: "object" } };

export default async function (context) {
  return null;
}
