// The globals that belong to no built-in module.

import buffer from "node:buffer";
import timers from "node:timers";

const { Buffer } = buffer;

function formatValue(value: unknown): string {
  try {
    return typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

const writeError = (...values: unknown[]) =>
  __dw.native.writeStderr(`${values.map(formatValue).join(" ").toWellFormed()}\n`);
const SILENT_METHODS =
  "log info debug dir dirxml table group groupCollapsed groupEnd time timeLog timeEnd count countReset assert clear";
const console = {
  ...Object.fromEntries(SILENT_METHODS.split(" ").map((method) => [method, () => {}])),
  error: writeError,
  warn: writeError,
  trace: writeError,
};

const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

function createEmptyCopy(value: object): object {
  if (value instanceof Error) {
    const Type = ERROR_TYPES.find(({ name }) => name === value.name) ?? Error;
    return Object.assign(new Type(value.message), { stack: value.stack });
  }
  if (Array.isArray(value)) return Object.assign([], { length: value.length });
  return value instanceof Map ? new Map() : value instanceof Set ? new Set() : {};
}

function cloneValue(value: unknown, copies: Map<unknown, unknown>): unknown {
  if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
    throw Object.assign(new Error(`${String(value)} could not be cloned`), { name: "DataCloneError" });
  }
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const Type = Object(value).constructor;
  if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) return new Type(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  const copy = createEmptyCopy(value);
  copies.set(value, copy);
  if (value instanceof Error) {
    const cause = { value: cloneValue(value.cause, copies), writable: true, configurable: true };
    return "cause" in value ? Object.defineProperty(copy, "cause", cause) : copy;
  }
  if (copy instanceof Map) {
    for (const [key, item] of Object(value)) copy.set(cloneValue(key, copies), cloneValue(item, copies));
  }
  if (copy instanceof Set) for (const item of Object(value)) copy.add(cloneValue(item, copies));
  const fields = Object.entries(value).map(([key, item]) => [key, cloneValue(item, copies)]);
  return Object.defineProperties(copy, Object.getOwnPropertyDescriptors(Object.fromEntries(fields)));
}

class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return new Uint8Array(Buffer.from(String(text)));
  }
}

/** Matches an incomplete UTF-8 sequence at the end of bytes that are decoded as Latin-1. */
const INCOMPLETE_UTF8_SUFFIX = /(?:[\xC2-\xDF]|[\xE0-\xEF][\x80-\xBF]?|[\xF0-\xF4][\x80-\xBF]{0,2})$/;

class TextDecoder {
  readonly #options;
  #pendingBytes: Uint8Array = new Uint8Array();
  #isMidStream = false;

  constructor(
    readonly encoding = "utf-8",
    options: { fatal?: boolean; ignoreBOM?: boolean } = {},
  ) {
    this.#options = options;
  }

  decode(input: Uint8Array | ArrayBuffer = new Uint8Array(), { stream = false } = {}): string {
    if (stream && !/^utf-?8$/i.test(this.encoding)) throw new RangeError("only UTF-8 can be decoded as a stream");
    const bytes = Buffer.concat([this.#pendingBytes, Buffer.from(input)]);
    const incompleteSuffix = stream ? INCOMPLETE_UTF8_SUFFIX.exec(bytes.toString("latin1", -3)) : null;
    const end = bytes.length - (incompleteSuffix?.[0].length ?? 0);
    const text = bytes.toString(this.encoding, 0, end);
    const keepsBom = this.#isMidStream || this.#options.ignoreBOM;
    [this.#pendingBytes, this.#isMidStream] = [bytes.subarray(end), stream && (this.#isMidStream || end > 0)];
    if (this.#options.fatal && !Buffer.from(text, this.encoding).equals(bytes.subarray(0, end))) {
      throw new TypeError(`the bytes are not valid ${this.encoding}`);
    }
    return keepsBom ? text : text.replace(/^\uFEFF/, "");
  }
}

const abort = Symbol("abort");
const createError = (name: string, message: string) => Object.assign(new Error(message), { name });

class AbortSignal {
  aborted = false;
  reason: unknown;
  onabort: Callback | null = null;
  readonly #listeners = new Set<Callback>();

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    timers.setTimeout(() => signal[abort](createError("TimeoutError", `timed out after ${delay} ms`)), delay);
    return signal;
  }

  addEventListener(type: string, listener: Callback): void {
    if (type === "abort") this.#listeners.add(listener);
  }

  removeEventListener(type: string, listener: Callback): void {
    if (type === "abort") this.#listeners.delete(listener);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  [abort](reason: unknown): void {
    if (this.aborted) return;
    Object.assign(this, { aborted: true, reason });
    for (const listener of [this.onabort, ...this.#listeners]) listener?.({ type: "abort", target: this });
  }
}

class AbortController {
  readonly signal = new AbortSignal();

  abort(reason: unknown = createError("AbortError", "the operation was aborted")): void {
    this.signal[abort](reason);
  }
}

export default {
  console,
  structuredClone: (value: unknown) => cloneValue(value, new Map()),
  TextEncoder,
  TextDecoder,
  AbortController,
  AbortSignal,
};
