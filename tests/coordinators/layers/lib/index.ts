export * from "./schemas.ts";
export { default, asked, Finding } from "./review.ts";

export const meta = { name: "layers", description: "Split over several files.", argsSchema: {} };
