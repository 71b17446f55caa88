// The declarations of what the engine provides to the modules in this directory.

type Encoding = "utf8" | "utf16le" | "latin1" | "hex" | "base64" | "base64url";
type UrlPart =
  "href" | "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash";
type UrlParts = Record<UrlPart | "origin", string>;
type Callback = (...values: unknown[]) => unknown;

/** Implemented in Rust. */
interface Native {
  /** Takes a request as JSON and returns the response as JSON. Throws if the request is invalid. */
  sendRequest(json: string): string;
  /** Fails the run with the uncaught `error`. */
  abort(error: unknown): void;
  /** Returns a handle that is settled after `milliseconds`. */
  startTimer(milliseconds: number): number;
  cancelTimer(handle: number): void;
  /** Evaluates a module, which sets `module.exports`. Throws if it is an ES module that imports a loading module. */
  loadModule(name: string, module: { exports: unknown }, loadingModules: string[]): void;
  /** Appends `text` to the standard error output that a failure message includes. */
  writeStderr(text: string): void;
  cwd: string;
  platform: string;
  encodeText(text: string, encoding: Encoding): Uint8Array<ArrayBuffer>;
  decodeBytes(bytes: Uint8Array, encoding: Encoding): string;
  computeDigest(algorithm: string, bytes: Uint8Array): Uint8Array<ArrayBuffer>;
  generateRandomBytes(count: number): Uint8Array<ArrayBuffer>;
  generateUuid(): string;
  parseUrl(input: string, base: string | undefined): UrlParts | undefined;
  setUrlPart(href: string, part: UrlPart, value: string): UrlParts | undefined;
  parseQuery(query: string): [string, string][];
  formatQuery(pairs: [string, string][]): string;
}

/** The runtime global, which compiled coordinators also call. Rust defines `native`, and the prelude the rest. */
declare const __dw: {
  native: Native;
  /** The id of the innermost `phase()` of the running code. */
  phase: string | undefined;
  /** Sets the current phase after an `await`, and returns `value`. */
  restorePhase<T>(phase: string | undefined, value: T): T;
  /** Returns a function that calls `callback` in the phase that is current now. */
  bindPhase(callback: Callback): Callback;
  /** Applies `bindPhase` to the `then` method of a thenable that is not a promise. Returns other values unchanged. */
  bindThenable(value: unknown): unknown;
  require(name: string): unknown;
  /** Records whether the top level of the module `name` is being evaluated. */
  setModuleLoading(name: string, isLoading: boolean): void;
  /** Returns the export `key` of a CommonJS module as an ES module imports it, or the namespace if `key` is null. */
  getImport(name: string, key: string | null): unknown;
  trackRejection(promise: unknown, reason: unknown, isHandled: boolean): void;
  /** The callback of each unsettled handle. `payload` is the result as JSON, or the failure message. */
  pendingCallbacks: Map<number, (isSuccess: boolean, payload: string) => void>;
};
