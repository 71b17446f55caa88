import { finding } from "./index.ts";

export interface Finding { text: string }
export let asked = 0;

export default async function review(context: any, area: string, prompt: string): Promise<Finding> {
  asked += 1;
  return context.phase(area, () => context.agent(`review-${area}`, prompt, { outputSchema: finding }));
}
