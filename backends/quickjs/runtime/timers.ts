const { native, pendingCallbacks } = __dw;
const MAX_DELAY_MILLISECONDS = 2 ** 31 - 1;
const activeTimers = new Map<number, Timer>();
let lastTimerId = 0;

class Timer {
  readonly #id = ++lastTimerId;
  #handle = 0;

  constructor(callback: Callback, delay: number, values: unknown[], isRepeating: boolean) {
    if (typeof callback !== "function") throw new TypeError("the callback of a timer must be a function");
    const invokeCallback = __dw.bindPhase(callback.bind(this));
    const schedule = () => {
      this.#handle = native.startTimer(delay);
      pendingCallbacks.set(this.#handle, () => {
        if (isRepeating) schedule();
        else this.close();
        invokeCallback(...values);
      });
    };
    activeTimers.set(this.#id, this);
    schedule();
  }

  close(): void {
    native.cancelTimer(this.#handle);
    pendingCallbacks.delete(this.#handle);
    activeTimers.delete(this.#id);
  }

  // A timer never keeps a run alive after `run` has returned, so `ref` and `unref` have no effect.
  ref = () => this;
  unref = () => this;
  [Symbol.toPrimitive] = () => this.#id;
}

const clampDelay = (delay = 1) => (delay >= 1 && delay <= MAX_DELAY_MILLISECONDS ? Number(delay) : 1);
const clearTimer = (timer: unknown) => activeTimers.get(Number(timer))?.close();
const setTimeout = (callback: Callback, delay?: number, ...values: unknown[]) =>
  new Timer(callback, clampDelay(delay), values, false);
const setImmediate = (callback: Callback, ...values: unknown[]) => new Timer(callback, 0, values, false);

type Signal = { reason: unknown; aborted: boolean; addEventListener(type: string, listener: () => void): void };

function sleep(delay: number, value: unknown, signal?: Signal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = new Timer(resolve, delay, [value], false);
    const abort = () => {
      timer.close();
      const error = new Error("the operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
  });
}

export default {
  setTimeout,
  setImmediate,
  setInterval: (callback: Callback, delay?: number, ...values: unknown[]) =>
    new Timer(callback, clampDelay(delay), values, true),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  clearImmediate: clearTimer,
  queueMicrotask(callback: () => void): void {
    Promise.resolve()
      .then(() => callback())
      .catch(native.abort);
  },
  promises: {
    setTimeout: (delay?: number, value?: unknown, options?: { signal?: Signal }) =>
      sleep(clampDelay(delay), value, options?.signal),
    setImmediate: (value?: unknown, options?: { signal?: Signal }) => sleep(0, value, options?.signal),
  },
};
