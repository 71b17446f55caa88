// Several phases cross every kind of async boundary concurrently. Each call id starts with its expected phase.
import { setTimeout as sleep } from "node:timers/promises";

export const meta = { name: "phases", description: "Every kind of async boundary.", argsSchema: {} };

const rejectLater = () => sleep(1).then(() => Promise.reject(new Error("expected")));

const boundaries = {
  async await(recordPhase) { await null; await recordPhase(); await sleep(1); await recordPhase(); },
  async operands(recordPhase) { return [await sleep(1), recordPhase(), await (await sleep(2), recordPhase())][1]; },
  expression: async (recordPhase) => (await sleep(1), recordPhase()),
  then: (recordPhase) => sleep(1).then(recordPhase).then(recordPhase),
  catchMethod: (recordPhase) => rejectLater().catch(recordPhase),
  finallyMethod: (recordPhase) => sleep(1).finally(recordPhase),
  async catchBlock(recordPhase) { try { await rejectLater(); } catch { await recordPhase(); } await recordPhase(); },
  async finallyBlock(recordPhase) { try { try { await rejectLater(); } finally { await recordPhase(); } } catch {} },
  async returnInFinally(recordPhase) { try { await rejectLater(); } finally { return await recordPhase(); } },
  timeout: (recordPhase) => new Promise((resolve) => setTimeout(() => resolve(recordPhase()), 1)),
  interval: (recordPhase) => new Promise((resolve) => { const timer = setInterval(() => { clearInterval(timer); resolve(recordPhase()); }, 1); }),
  immediate: (recordPhase) => new Promise((resolve) => setImmediate(() => resolve(recordPhase()))),
  microtask: (recordPhase) => new Promise((resolve) => queueMicrotask(() => resolve(recordPhase()))),
  nextTick: (recordPhase) => new Promise((resolve) => process.nextTick(() => resolve(recordPhase()))),
  all: (recordPhase) => Promise.all([1, 2].map(async (delay) => { await sleep(delay); return recordPhase(); })).then(recordPhase),
  race: (recordPhase) => Promise.race([sleep(1), sleep(3)]).then(recordPhase),
  any: (recordPhase) => Promise.any([rejectLater(), sleep(2)]).then(recordPhase),
  allSettled: (recordPhase) => Promise.allSettled([rejectLater()]).then(recordPhase),
  async thenable(recordPhase) { await { then: (resolve) => resolve(recordPhase()) }; await recordPhase(); },
  async generator(recordPhase) {
    async function* inner() { await sleep(1); yield recordPhase(); await recordPhase(); }
    async function* outer() { try { yield* inner(); await recordPhase(); yield 1; } finally { await recordPhase(); } }
    for await (const _ of outer()) await recordPhase();
    await recordPhase();
  },
  async labelledLoop(recordPhase) {
    outer: for (const _ of [1, 2]) {
      await recordPhase();
      inner: for await (const step of [sleep(1, 0), sleep(1, 1)]) { if (step === 0) continue inner; continue outer; }
    }
    await recordPhase();
  },
  async brokenLoop(recordPhase) { try { for await (const _ of { [Symbol.asyncIterator]: () => ({ next: rejectLater }) }); } catch { await recordPhase(); } },
  async method(recordPhase) { await new (class { field = async () => { await sleep(1); await recordPhase(); }; async run() { await this.field(); await recordPhase(); } })().run(); },
  async shared(recordPhase, shared) { await shared; await recordPhase(); await shared.then(recordPhase); },
};

export async function run(context) {
  let callCount = 0;
  const createRecorder = (phase, name) => () => context.agent(`${phase}:${name}:${callCount++}`, "Mark.", { outputSchema: { type: "object" } });
  const shared = sleep(2);
  const crossBoundaries = (phase) => Promise.all(Object.entries(boundaries).map(([name, crossBoundary]) => crossBoundary(createRecorder(phase, name), shared)));
  await Promise.all([
    context.phase("left", () => crossBoundaries("left")),
    context.phase("right", async () => {
      await context.phase("nested", () => crossBoundaries("nested"));
      await crossBoundaries("right");
      await context.pipeline("items", [1, 2, 3], createRecorder("right", "pipeline"), { concurrency: 1 });
      await context.loop("rounds", createRecorder("right", "loop"), { maxIterations: 3, until: async (_, round) => round === 1 });
      await context.parallel("branches", { one: createRecorder("right", "parallel") });
    }),
    crossBoundaries("workflow"),
  ]);
  return callCount;
}
