// Every assertion also passes in Node.js.
import assert from "node:assert/strict";
import looseAssert from "assert";
import crypto, { createHash, randomBytes, randomInt, randomUUID } from "node:crypto";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const meta = { name: "library", description: "Globals and built-ins.", argsSchema: {} };

const assertEqual = assert.deepEqual;

export async function run() {
  assertEqual(["a//b/../c/", "../../a", "/../a", "", "./"].map(path.normalize), ["a/c/", "../../a", "/a", ".", "./"]);
  assertEqual([path.join("a", "", "../b"), path.join(), path.resolve("/a", "b/"), path.resolve("x", "/")], ["b", ".", "/a/b", "/"]);
  assertEqual([path.relative("/a/b", "/a/c/d"), path.relative("a", "a"), path.resolve()], ["../c/d", "", process.cwd()]);
  assertEqual(["a/b.c.d", "/a", "a", "a/b/", "/"].map(path.dirname), ["a", "/", ".", "a", "/"]);
  assertEqual(["a.b.c", ".git", "a.", "a.b/c", ".."].map(path.extname), [".c", "", ".", "", ""]);
  assertEqual(path.posix.parse("/a/b.txt"), { root: "/", dir: "/a", base: "b.txt", ext: ".txt", name: "b" });
  assertEqual([path.format({ dir: "a", name: "b", ext: ".c" }), path.basename("a/b.rs/", ".rs")], ["a/b.c", "b"]);

  const digests = ["md5", "sha1", "sha256"].map((name) => createHash(name).update("a").update(Buffer.from("bc")).digest("hex").slice(0, 8));
  assertEqual(digests, ["90015098", "a9993e36", "ba7816bf"]);
  assertEqual(Buffer.from(await crypto.subtle.digest("SHA-256", new TextEncoder().encode("abc"))).toString("base64url", 0, 3), "ungW");
  assert.match(randomUUID() + globalThis.crypto.randomUUID(), /^([\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}){2}$/);
  assertEqual([randomBytes(5).toString("hex").length, randomInt(3, 4), crypto.getRandomValues(new Uint32Array(2)).length], [10, 3, 2]);
  assert.throws(() => createHash("none").digest());
  for (const value of [{ file: "a" }, ["a"], 42, undefined, null]) assert.throws(() => createHash("md5").update(value), TypeError);
  assert.throws(() => Buffer.byteLength({}), TypeError);
  const [abc, def] = [Buffer.from("abc"), Buffer.from("def")];
  assertEqual([2, 4, 7].map((length) => Buffer.concat([abc, def], length).toString()), ["ab", "abcd", "abcdef\0"]);
  assertEqual([Buffer.from("a\nb\nc").lastIndexOf("\n"), Buffer.from("a\nb\nc").lastIndexOf(10, -3), abc.lastIndexOf("x")], [3, 1, -1]);
  assertEqual([`${Buffer.from(JSON.parse(JSON.stringify(abc)))}`, Buffer.byteLength(new Uint16Array(2))], ["abc", 4]);
  const query = new URLSearchParams("a=1&a=2");
  query.delete("a", "1");
  assertEqual([`${query}`, query.has("a", "1"), query.has("a", "2"), query.has("a")], ["a=2", false, true, true]);
  const sorted = ["-a", "–a", "—a", ",a", "’a", "“a", "(a", "a", "e", "é", "è", "ê", "ë", "ẽ", "ę"];
  assertEqual(sorted.toReversed().sort((a, b) => a.localeCompare(b)), sorted);

  assertEqual(["hex", "base64", "latin1"].map((encoding) => Buffer.from("é?>").toString(encoding)), ["c3a93f3e", "w6k/Pg==", "Ã©?>"]);
  assertEqual([Buffer.from("w6k_\nPg", "base64").toString(), Buffer.from("6869zz", "hex").toString()], ["é?>", "hi"]);
  assertEqual([Buffer.byteLength("😀"), Buffer.from("😀".slice(1)).length, Buffer.from("hi", "utf16le").toString("ucs2")], [4, 3, "hi"]);
  assertEqual([new TextDecoder().decode(new TextEncoder().encode("\uFEFFé")), atob(btoa("hi"))], ["é", "hi"]);

  const url = new URL("../b c?x=1&y=%C3%A9#top", "https://user@Example.com:443/a/z/");
  assertEqual([url.href, url.origin, url.searchParams.get("y")], ["https://user@example.com/a/b%20c?x=1&y=%C3%A9#top", "https://example.com", "é"]);
  url.searchParams.set("x", "a b");
  url.hash = "";
  assertEqual([url.search, JSON.stringify(url).endsWith('%A9"'), URL.canParse("nowhere")], ["?x=a+b&y=%C3%A9", true, false]);
  assertEqual(`${new URLSearchParams({ q: "a&b", n: 1 })}`, "q=a%26b&n=1");
  assert.throws(() => new URL("nowhere"), { code: "ERR_INVALID_URL" });

  const original = { when: new Date(5), names: new Map([["a", new Set([1])]]), list: [1, [2]] };
  const copy = structuredClone(original);
  assertEqual(copy, original);
  assert.notEqual(copy.list[1], original.list[1]);
  const cyclic = {};
  cyclic.next = cyclic;
  assertEqual(((clone) => clone.next === clone && clone !== cyclic)(structuredClone(cyclic)), true);
  assert.throws(() => structuredClone(() => {}), { name: "DataCloneError" });

  const words = ["b", "Zebra", "apple", "Apple", "éclair", "eclair", "a-b", "a_b", "a/b", "a1", "ab", "a", "file10", "file2"];
  assertEqual(words.sort((a, b) => a.localeCompare(b)).join(" "), "a a_b a-b a/b a1 ab apple Apple b eclair éclair file10 file2 Zebra");
  assertEqual(["file10".localeCompare("file2", "en", { numeric: true }), "É".localeCompare("e", "en", { sensitivity: "base" })], [1, 0]);

  assertEqual(["Straße", "Strasse", "strand", "Øre", "zoo", "æble", "b"].sort(new Intl.Collator("en").compare).join(" "), "æble b Øre strand Strasse Straße zoo");
  assertEqual([1234567.8915, -0.5, 1e21, 1e-7, NaN, 12345n].map((number) => number.toLocaleString()), ["1,234,567.892", "-0.5", "1,000,000,000,000,000,000,000", "0", "NaN", "12,345"]);
  const styles = [{ style: "percent" }, { style: "currency", currency: "USD" }, { minimumFractionDigits: 4 }, { maximumFractionDigits: 0 }];
  assertEqual(styles.map((style) => new Intl.NumberFormat("en-US", style).format(1.005)), ["101%", "$1.01", "1.0050", "1"]);
  assertEqual([["a"], ["a", "b"], ["a", "b", "c"]].map((list) => new Intl.ListFormat("en").format(list)), ["a", "a and b", "a, b, and c"]);
  const day = new Date(2024, 0, 5, 15, 4, 9);
  assertEqual([day.toLocaleDateString(), day.toLocaleTimeString("en-US"), day.toLocaleString()], ["1/5/2024", "3:04:09 PM", "1/5/2024, 3:04:09 PM"]);
  const parts = [{ weekday: "long", year: "numeric", month: "long", day: "numeric" }, { month: "short", year: "numeric" }, { hour: "2-digit", minute: "2-digit", hour12: false }];
  assertEqual(parts.map((fields) => day.toLocaleString("en-US", fields)), ["Friday, January 5, 2024", "Jan 2024", "15:04"]);
  assertEqual(new Intl.DateTimeFormat("en-US", { timeZone: "UTC" }).format(0), "1/1/1970");
  assertEqual([Buffer.from("xabcd").subarray(1).readUInt32BE(0), Buffer.from("éb").indexOf("b"), typeof process.hrtime.bigint()], [1633837924, 2, "bigint"]);

  const order = [];
  setTimeout(() => order.push("late"), 30);
  clearTimeout(setTimeout(() => order.push("never"), 1));
  queueMicrotask(() => order.push("soon"));
  await sleep(40);
  assertEqual(order, ["soon", "late"]);
  const controller = new AbortController();
  const sleeping = sleep(60_000, null, { signal: controller.signal });
  controller.abort();
  await assert.rejects(sleeping, { name: "AbortError" });

  looseAssert.deepEqual({ a: [1] }, { a: ["1"] });
  for (const [actual, expected] of [[{ a: [1] }, { a: ["1"] }], [[], {}], [{ a: undefined }, { b: undefined }], [new Set([1]), new Set([2])]]) {
    assert.throws(() => assertEqual(actual, expected), assert.AssertionError);
  }
  assert.throws(() => looseAssert(0, "why"), /why/);
  assert.throws(() => assertEqual(new URL("a:b"), new URL("a:c")));
  assert.throws(() => assertEqual(Object.assign(new Error("e"), { code: 1 }), Object.assign(new Error("e"), { code: 2 })));
  assert.throws(() => assert.throws(() => looseAssert(0, "why"), new Error("other")));
  assert.throws(() => assert.match(undefined, /\w+/));

  const part = new TextEncoder().encode("hello world").subarray(6);
  assertEqual([Buffer.from(part.buffer, part.byteOffset, 4), Buffer.alloc(3, "ab"), Buffer.from("abcd").fill("2d", 1, "hex")].map(String), ["worl", "aba", "a---"]);
  abc.slice(1)[0] = 45;
  assertEqual(`${abc}`, "a-c");
  const decoder = new TextDecoder("utf-8", { fatal: true });
  assertEqual([...Buffer.from("\uFEFFé€\uFEFF😀")].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join(""), "é€\uFEFF😀");
  assert.throws(() => decoder.decode(Uint8Array.of(255)), TypeError);
  const failure = structuredClone(new TypeError("no", { cause: [1] }));
  assertEqual([failure instanceof TypeError, failure.cause, structuredClone(new Array(3)).length], [true, [1], 3]);

  let ticks = 0;
  await new Promise((done) => setInterval(function () { clearInterval(this); done(++ticks); }, 1));
  await assert.rejects(sleep(60_000, null, { signal: AbortSignal.timeout(10) }), { name: "AbortError" });
  assertEqual(ticks, 1);
  console.log("discarded", performance.now(), eval("1 + 1"));
  return "passed";
}
