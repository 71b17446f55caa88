export const meta = { name: " ", descripton: "Review the code.", profile: "fleet" };

export async function run(context, args) {
  return null;
}
