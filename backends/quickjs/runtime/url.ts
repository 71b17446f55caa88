const { native } = __dw;
const URL_PARTS = "href protocol username password host hostname port pathname search hash".split(" ") as UrlPart[];

type Pair = [string, string];

const toText = (value: unknown) => String(value).toWellFormed();
const toPair = ([name, value]: unknown[]): Pair => [toText(name), toText(value)];

/** The object that stores each query string. For `url.searchParams` it is `url`, so the two stay consistent. */
const queryOwners = new WeakMap<URLSearchParams, { search: string }>();

const matchesPair = ([key, pairValue]: Pair, name: string, value: unknown) =>
  key === toText(name) && (value === undefined || pairValue === toText(value));

class URLSearchParams {
  constructor(init: string | Iterable<unknown[]> | Record<string, unknown> = "") {
    queryOwners.set(this, { search: typeof init === "object" ? "" : toText(init) });
    if (typeof init === "object")
      this.#pairs = Array.from(Symbol.iterator in init ? init : Object.entries(init), toPair);
  }

  get #pairs(): Pair[] {
    return native.parseQuery(queryOwners.get(this)?.search.replace(/^\?/, "") ?? "");
  }

  set #pairs(pairs: Pair[]) {
    Object.assign(queryOwners.get(this) ?? {}, { search: native.formatQuery(pairs) });
  }

  get size() {
    return this.#pairs.length;
  }

  getAll(name: string) {
    return this.#pairs.filter(([key]) => key === toText(name)).map(([, value]) => value);
  }

  get(name: string) {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string, value?: unknown) {
    return this.#pairs.some((pair) => matchesPair(pair, name, value));
  }

  append(name: string, value: unknown) {
    this.#pairs = [...this.#pairs, toPair([name, value])];
  }

  delete(name: string, value?: unknown) {
    this.#pairs = this.#pairs.filter((pair) => !matchesPair(pair, name, value));
  }

  set(name: string, value: unknown) {
    const firstIndex = this.#pairs.findIndex(([key]) => key === toText(name));
    this.delete(name);
    this.#pairs = this.#pairs.toSpliced(firstIndex < 0 ? this.size : firstIndex, 0, toPair([name, value]));
  }

  sort() {
    this.#pairs = this.#pairs.toSorted(([left], [right]) => Number(left > right) - Number(left < right));
  }

  forEach(callback: (value: string, name: string) => void) {
    for (const [name, value] of this) callback(value, name);
  }

  keys() {
    return this.#pairs.map(([name]) => name).values();
  }

  values() {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries() {
    return this.#pairs.values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return native.formatQuery(this.#pairs);
  }

  get [Symbol.toStringTag](): string {
    return "URLSearchParams";
  }
}

const parseUrl = (input: unknown, base: unknown) =>
  native.parseUrl(toText(input), base === undefined ? base : toText(base));

function throwInvalidUrl(input: unknown): never {
  throw Object.assign(new TypeError(`Invalid URL: ${toText(input)}`), { code: "ERR_INVALID_URL" });
}

class URL {
  declare search: string;
  #parts: UrlParts;
  readonly #query = new URLSearchParams();

  static {
    for (const part of URL_PARTS) {
      Object.defineProperty(this.prototype, part, {
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#parts = native.setUrlPart(this.#parts.href, part, toText(value)) ?? throwInvalidUrl(value);
        },
      });
    }
  }

  static canParse = (input: unknown, base?: unknown) => parseUrl(input, base) !== undefined;

  constructor(input: unknown, base?: unknown) {
    this.#parts = parseUrl(input, base) ?? throwInvalidUrl(input);
    queryOwners.set(this.#query, this);
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    return this.#query;
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.#parts.href;
  }

  get [Symbol.toStringTag](): string {
    return "URL";
  }
}

export default { URL, URLSearchParams };
