const { native } = __dw;

const ENCODINGS: Record<string, Encoding> = {
  utf8: "utf8",
  utf16le: "utf16le",
  ucs2: "utf16le",
  latin1: "latin1",
  binary: "latin1",
  ascii: "latin1",
  hex: "hex",
  base64: "base64",
  base64url: "base64url",
};

function resolveEncoding(name = "utf8"): Encoding {
  const encoding = ENCODINGS[name.toLowerCase().replace("-", "")];
  if (!encoding) throw new TypeError(`unsupported encoding \`${name}\``);
  return encoding;
}

type Source = string | ArrayLike<number> | ArrayBuffer;

// @ts-expect-error As in Node.js, the second parameter of `from` is an encoding instead of a mapping function.
class Buffer extends Uint8Array {
  static override from(source: Source, encodingOrOffset?: string | number, length?: number): Buffer {
    if (source instanceof ArrayBuffer) return new Buffer(source, Number(encodingOrOffset) || 0, length);
    const encoding = typeof encodingOrOffset === "string" ? encodingOrOffset : undefined;
    if (typeof source === "string")
      return new Buffer(native.encodeText(source.toWellFormed(), resolveEncoding(encoding)));
    if (Object(source).type === "Buffer") return Buffer.from(Object(source).data);
    // The `Uint8Array` constructor would treat any other object as empty, and a number as a length.
    if (typeof source !== "object" || !("length" in source)) {
      throw new TypeError("expected a string or bytes: use `JSON.stringify` for any other value");
    }
    return new Buffer(source);
  }

  static alloc(size: number, fill: Source | number = 0, encoding?: string): Buffer {
    return new Buffer(size).fill(fill, 0, size, encoding);
  }

  static isBuffer(value: unknown): boolean {
    return value instanceof Buffer;
  }

  static byteLength(source: Source, encoding?: string): number {
    return ArrayBuffer.isView(source) ? source.byteLength : Buffer.from(source, encoding).length;
  }

  static concat(parts: Uint8Array[], length = parts.reduce((sum, part) => sum + part.length, 0)): Buffer {
    const result = new Buffer(length);
    let offset = 0;
    for (const part of parts) {
      const truncated = part.subarray(0, length - offset);
      result.set(truncated, offset);
      offset += truncated.length;
    }
    return result;
  }

  override fill(value: Source | number, ...rest: (number | string | undefined)[]): this {
    const [start, end] = rest.map((bound) => (typeof bound === "number" ? bound : undefined));
    const encoding = rest.find((argument) => typeof argument === "string");
    if (typeof value === "number") return super.fill(value, start, end);
    const pattern = Buffer.from(value, encoding);
    this.subarray(start, end).forEach((_, index, part) => (part[index] = pattern[index % pattern.length] ?? 0));
    return this;
  }

  override slice(start?: number, end?: number): Uint8Array<ArrayBuffer> {
    return this.subarray(start, end);
  }

  override toString(encoding?: string, start?: number, end?: number): string {
    return native.decodeBytes(this.subarray(start, end), resolveEncoding(encoding));
  }

  toJSON(): unknown {
    return { type: "Buffer", data: [...this] };
  }

  override indexOf(needle: Source | number, start = 0): number {
    return this.toString("latin1").indexOf(toLatin1(needle), start < 0 ? this.length + start : start);
  }

  override lastIndexOf(needle: Source | number, start = this.length): number {
    return this.toString("latin1").lastIndexOf(toLatin1(needle), start < 0 ? this.length + start : start);
  }

  override includes(needle: Source | number, start = 0): boolean {
    return this.indexOf(needle, start) >= 0;
  }

  equals(other: Uint8Array): boolean {
    return this.length === other.length && this.every((byte, index) => byte === other[index]);
  }
}

const toLatin1 = (needle: Source | number) =>
  Buffer.from(typeof needle === "number" ? [needle] : needle).toString("latin1");

// Defines `readUInt32BE` and the related methods, with which coordinators convert a digest to a number.
for (const type of ["Int8", "Uint8", "Int16", "Uint16", "Int32", "Uint32", "BigInt64", "BigUint64"] as const) {
  for (const order of type.endsWith("8") ? [""] : ["BE", "LE"]) {
    const value = function (this: Buffer, offset = 0) {
      return new DataView(this.buffer, this.byteOffset, this.length)[`get${type}`](offset, order === "LE");
    };
    for (const typeName of new Set([type, type.replace("Uint", "UInt")])) {
      Object.defineProperty(Buffer.prototype, `read${typeName}${order}`, { value });
    }
  }
}

export default { Buffer, atob: Object(globalThis).atob, btoa: Object(globalThis).btoa };
