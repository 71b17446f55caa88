import buffer from "node:buffer";

const { native } = __dw;
const { Buffer } = buffer;

type Data = string | ArrayBufferView | ArrayBuffer;

function toBytes(data: Data, encoding?: string): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (Array.isArray(data)) throw new TypeError("expected a string or bytes: use `JSON.stringify` for an array");
  return Buffer.from(data, encoding);
}

function hash(algorithm: string, data: Data, encoding = "hex") {
  const digest = Buffer.from(native.computeDigest(algorithm.toLowerCase().replace("-", ""), toBytes(data)));
  return encoding === "buffer" ? digest : digest.toString(encoding);
}

function createHash(algorithm: string) {
  const chunks: Uint8Array[] = [];
  return {
    update(data: Data, encoding?: string) {
      chunks.push(new Uint8Array(toBytes(data, encoding)));
      return this;
    },
    digest: (encoding = "buffer") => hash(algorithm, Buffer.concat(chunks), encoding),
  };
}

const randomBytes = (count: number) => Buffer.from(native.generateRandomBytes(count));

const webcrypto = {
  randomUUID: () => native.generateUuid(),
  getRandomValues<T extends ArrayBufferView>(array: T): T {
    toBytes(array).set(randomBytes(array.byteLength));
    return array;
  },
  subtle: {
    digest: async (algorithm: string | { name: string }, data: Data) =>
      Buffer.from(hash(typeof algorithm === "string" ? algorithm : algorithm.name, data), "hex").buffer,
  },
};

function randomInt(first: number, second?: number): number {
  const [minimum, limit] = second === undefined ? [0, first] : [first, second];
  return minimum + Number(new DataView(randomBytes(8).buffer).getBigUint64(0) % BigInt(limit - minimum));
}

export default { ...webcrypto, webcrypto, createHash, hash, randomBytes, randomInt };
