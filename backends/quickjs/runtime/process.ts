import timers from "node:timers";

const { native } = __dw;

const getNanoseconds = () => Math.round(Object(globalThis).performance.now() * 1e6);

function hrtime([seconds, nanoseconds]: [number, number] = [0, 0]): [number, number] {
  const elapsed = getNanoseconds() - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

export default {
  env: {},
  argv: [],
  platform: native.platform,
  cwd: () => native.cwd,
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(getNanoseconds()) }),
  nextTick: (callback: Callback, ...values: unknown[]) => timers.queueMicrotask(() => callback(...values)),
  stdout: { write: () => true },
  stderr: { write: (text: unknown) => native.writeStderr(String(text).toWellFormed()) },
};
