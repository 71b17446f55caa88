// Defines the context, the lazy globals and the members of `__dw`. Rust validates every request.
//
// This module is compiled and evaluated before every coordinator, so optional features belong in other modules.

type Outcome = { ok: true; value: unknown; error: null } | { ok: false; value: null; error: string };
type Options = Record<string, unknown> | undefined;
type FlowOptions = { concurrency: number; maxIterations: number; continueOnError: boolean };

const MAX_JSON_DEPTH = 100;
/** Other keys are ignored, even if their values are not JSON. */
const FLOW_OPTION_KEYS = ["concurrency", "maxIterations", "onError", "until"];
const { native } = __dw;
const { parse, stringify } = JSON;
const modules = new Map<string, { exports: unknown }>();
const loadingModules = new Set<string>();
const unhandledRejections = new Map<unknown, unknown>();

__dw.pendingCallbacks = new Map();
__dw.phase = undefined;
__dw.restorePhase = (phase, value) => {
  __dw.phase = phase;
  return value;
};
__dw.bindPhase = (callback) => {
  const { phase } = __dw;
  return (...values) => runInPhase(phase, () => callback(...values));
};
__dw.bindThenable = (value) => {
  const then: unknown = value instanceof Promise ? undefined : Object(value).then;
  // oxlint-disable-next-line unicorn/no-thenable -- the wrapper replaces a thenable
  return typeof then === "function" ? { then: __dw.bindPhase(then.bind(value)) } : value;
};
__dw.trackRejection = (promise, reason, isHandled) => {
  if (isHandled) unhandledRejections.delete(promise);
  else unhandledRejections.set(promise, reason);
};
__dw.setModuleLoading = (name, isLoading) => void (isLoading ? loadingModules.add(name) : loadingModules.delete(name));
__dw.require = (name) => {
  let module = modules.get(name);
  if (!module) {
    modules.set(name, (module = { exports: {} }));
    const [outerModules, isNew] = [[...loadingModules], !loadingModules.has(name)];
    loadingModules.add(name);
    try {
      native.loadModule(name, module, outerModules);
    } catch (error) {
      modules.delete(name);
      throw error;
    } finally {
      if (isNew) loadingModules.delete(name);
    }
  }
  return module.exports;
};
__dw.getImport = (name, key) => {
  const exports = __dw.require(name);
  const exportsObject = Object(exports);
  // oxlint-disable-next-line no-underscore-dangle -- transpilers set this marker
  if (key === "default") return exportsObject.__esModule && key in exportsObject ? exportsObject.default : exports;
  if (key === null) {
    const entries = Object.entries({ ...exportsObject, default: __dw.getImport(name, "default") });
    return Object.setPrototypeOf(Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1))), null);
  }
  if (!(key in exportsObject)) throw new SyntaxError(`\`${name}\` does not export \`${key}\``);
  return exportsObject[key];
};

function runInPhase<T>(phase: string | undefined, callback: () => T): T {
  const outerPhase = __dw.phase;
  __dw.phase = phase;
  try {
    return callback();
  } finally {
    __dw.phase = outerPhase;
  }
}

const getModuleMember = (module: string, name: string): unknown => Object(__dw.require(module))[name];
const defineValue = (target: object, name: string, value: unknown) =>
  Object.defineProperty(target, name, { value, writable: true, configurable: true });

const { then } = Promise.prototype;
defineValue(Promise.prototype, "then", function (this: Promise<unknown>, ...handlers: (Callback | undefined)[]) {
  const [onFulfilled, onRejected] = handlers.map((handler) =>
    typeof handler === "function" ? __dw.bindPhase(handler) : handler,
  );
  return then.call(this, onFulfilled, onRejected);
});

// A module is compiled when one of its globals is first read.
const lazyGlobals = {
  "node:buffer": "Buffer",
  "node:crypto": "crypto",
  "node:intl": "Intl",
  "node:process": "process",
  "node:timers": "setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate queueMicrotask",
  "node:url": "URL URLSearchParams",
  "node:globals": "console structuredClone TextEncoder TextDecoder AbortController AbortSignal",
};
for (const [module, names] of Object.entries(lazyGlobals)) {
  for (const name of names.split(" ")) {
    const get = () => (module === `node:${name}` ? __dw.require(module) : getModuleMember(module, name));
    const set = (value: unknown) => void defineValue(globalThis, name, value);
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }
}
defineValue(globalThis, "global", globalThis);
for (const type of [String, Number, BigInt, Date]) {
  for (const name of ["localeCompare", "toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    // The QuickJS implementations ignore the locale and options, and sort "Z" before "a".
    if (type === String ? name !== "localeCompare" : !(name in type.prototype)) continue;
    defineValue(type.prototype, name, function (this: unknown, ...values: unknown[]) {
      return (getModuleMember("node:intl", `${type.name}.${name}`) as Callback)(this, ...values);
    });
  }
}

/** Serializes `root`. Throws for any value that `JSON.stringify` would silently omit or convert. */
export function toJson(root: unknown, description: string): string {
  const paths = new Map<unknown, string[]>();
  return stringify(root, function (this: Record<string, unknown>, key: string) {
    const value = this[key];
    const path = paths.has(this) ? [...(paths.get(this) ?? []), key] : [];
    const violation =
      path.length > MAX_JSON_DEPTH ? `nested more than ${MAX_JSON_DEPTH} levels deep` : describeNonJsonValue(value);
    if (violation) {
      const location = path.length > 0 ? `\`${path.slice(0, 8).join(".")}\`` : "it";
      throw new TypeError(`${description} must be plain JSON, but ${location} is ${violation}`);
    }
    if (typeof value === "object") paths.set(value, path);
    // A sliced string can contain a lone surrogate, which is not valid UTF-8.
    return typeof value === "string" ? value.toWellFormed() : value;
  });
}

function describeNonJsonValue(value: unknown): string | undefined {
  if (value === undefined || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (["function", "symbol", "bigint"].includes(typeof value)) return `a ${typeof value}`;
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype ? undefined : `a ${prototype.constructor?.name}`;
}

/** Each value of `fields` is already serialized as JSON. */
function sendRequest<T>(kind: string, fields: Record<string, string>): T {
  const members = Object.entries(fields).map(([name, json]) => `"${name}":${json}`);
  return parse(native.sendRequest(`{"${kind}":{${members.join(",")}}}`));
}

function beginFlow(method: string, id: unknown, names: unknown[] = [], options: Options = {}): FlowOptions {
  const entries = FLOW_OPTION_KEYS.map((key) => [key, options?.[key] ?? null]).filter(([, value]) => value !== null);
  const data = Object.fromEntries(entries.map(([key, value]) => [key, typeof value === "function" ? null : value]));
  return sendRequest("beginFlow", {
    method: stringify(method),
    id: toJson(id, "an id"),
    names: toJson(names, "the keys"),
    options: toJson(data, "the options"),
  });
}

function requireFunction(value: unknown, description: string): Callback {
  if (typeof value !== "function") throw new TypeError(`${description} must be a function`);
  return value as Callback;
}

const getErrorMessage = (error: unknown) => String(error instanceof Error ? error.message : error).toWellFormed();

async function captureOutcome(callback: () => unknown): Promise<Outcome> {
  try {
    return { ok: true, value: (await callback()) ?? null, error: null };
  } catch (error) {
    return { ok: false, value: null, error: getErrorMessage(error) };
  }
}

/** Waits for every task, then throws the error of the failed task with the lowest index, if any. */
async function runAllTasks(tasks: (() => unknown)[]): Promise<unknown[]> {
  const results = await Promise.allSettled(tasks.map(async (task) => task()));
  return results.map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
}

/** Creates the context method for an agent, a command or an approval, which the host executes. */
function createTaskMethod(method: string, subjectDescription: string) {
  return (id: unknown, subject: unknown, options: Options = {}) =>
    new Promise((resolve, reject) => {
      // Created synchronously, so that its stack trace contains the call site.
      const failure = new Error();
      const handle = sendRequest<number>("startTask", {
        method: stringify(method),
        id: toJson(id, "an id"),
        subject: toJson(subject, subjectDescription),
        options: toJson(options, "the options"),
        phase: stringify(__dw.phase ?? null),
        stack: toJson(String(failure.stack), "the stack"),
      });
      __dw.pendingCallbacks.set(handle, (isSuccess, payload) =>
        isSuccess ? resolve(parse(payload)) : reject(defineValue(failure, "message", payload)),
      );
    });
}

const context = Object.freeze({
  agent: createTaskMethod("agent", "the prompt"),
  command: createTaskMethod("command", "the command"),
  approve: createTaskMethod("approve", "the message"),

  async phase(id: string, callback: unknown) {
    const runPhase = requireFunction(callback, "the callback of a phase");
    beginFlow("phase", id);
    let failure: string | null = null;
    try {
      return await runInPhase(id, runPhase);
    } catch (error) {
      failure = getErrorMessage(error);
      throw error;
    } finally {
      sendRequest("endPhase", { id: stringify(id), error: stringify(failure) });
    }
  },

  async parallel(id: string, branches: Record<string, unknown>, options?: Options) {
    if (typeof branches !== "object" || branches === null) throw new TypeError("the branches must be an object");
    const names = Object.keys(branches);
    const tasks = names.map((name) => requireFunction(branches[name], `the branch \`${name}\``));
    const { continueOnError } = beginFlow("parallel", id, names, options);
    const values = await runAllTasks(continueOnError ? tasks.map((task) => () => captureOutcome(task)) : tasks);
    return Object.fromEntries(names.map((name, index) => [name, values[index]]));
  },

  async pipeline(id: string, items: unknown, worker: unknown, options?: Options) {
    if (!Array.isArray(items)) throw new TypeError("the items of a pipeline must be an array");
    const callback = requireFunction(worker, "the worker of a pipeline");
    const key = options?.key === undefined ? undefined : requireFunction(options.key, "`key`");
    const keys = key && items.map((item, index) => String(key(item, index)));
    const { concurrency, continueOnError } = beginFlow("pipeline", id, keys, options);
    const results: unknown[] = [];
    const queue = items.entries();
    const processQueue = async () => {
      for (const [index, item] of queue) {
        results[index] = await (continueOnError ? captureOutcome(() => callback(item, index)) : callback(item, index));
      }
    };
    await runAllTasks(Array.from({ length: Math.min(concurrency, items.length) }, () => processQueue));
    return results;
  },

  async loop(id: string, callback: unknown, options?: Options) {
    const runIteration = requireFunction(callback, "the callback of a loop");
    const until = requireFunction(options?.until, "`until`");
    const { maxIterations } = beginFlow("loop", id, [], options);
    const limitError = new Error(
      `the loop \`${id}\` used all ${maxIterations} of its maxIterations, and \`until\` never held`,
    );
    for (let iteration = 0; iteration < maxIterations; iteration++) {
      const value = await runIteration(iteration);
      if (await until(value, iteration)) return value;
    }
    throw limitError;
  },

  async log(message: unknown, data?: unknown) {
    const values = data === undefined ? "[]" : `[${toJson(data, "the data of a log")}]`;
    sendRequest("log", { message: toJson(message, "the message"), values });
  },
});

export async function runCoordinator(runExport: unknown, argsJson: string): Promise<string> {
  return toJson(await requireFunction(runExport, "the export `run`")(context, parse(argsJson)), "the result of `run`");
}

export function settleHandle(handle: number, isSuccess: boolean, payload: string): void {
  const callback = __dw.pendingCallbacks.get(handle);
  __dw.pendingCallbacks.delete(handle);
  callback?.(isSuccess, payload);
}

/**
 * Throws the first unhandled rejection. Called only at the end, so a coordinator can start several calls and await them
 * later.
 */
export function throwUnhandledRejection(): void {
  for (const reason of unhandledRejections.values()) throw reason;
}
