type Message = string | Error | undefined;
type Comparator = (actual: unknown, expected: unknown) => boolean;

class AssertionError extends Error {
  override name = "AssertionError";
  code = "ERR_ASSERTION";
}

function assertCondition(condition: unknown, message: Message, describe: () => string): void {
  if (!condition) throw message instanceof Error ? message : new AssertionError(message ?? describe());
}

const formatValue = (value: unknown) =>
  typeof value === "object" || typeof value === "string" ? JSON.stringify(value) : value;
const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

// oxlint-disable-next-line eqeqeq -- the loose assertions are defined by `==`
const isLooselyEqual: Comparator = (actual, expected) => actual == expected || Object.is(actual, expected);

function createDeepComparator(isEqual: Comparator): Comparator {
  return function isDeepEqual(actual, expected): boolean {
    if (!isObject(actual) || !isObject(expected) || actual === expected) return isEqual(actual, expected);
    if (isEqual !== isLooselyEqual && Object.getPrototypeOf(actual) !== Object.getPrototypeOf(expected)) return false;
    const [actualTag, expectedTag] = [actual, expected].map((value) => Object.prototype.toString.call(value));
    if (actualTag !== expectedTag) return false;
    if (actual instanceof Date) return Number(actual) === Number(expected);
    if (actual instanceof RegExp || actualTag?.startsWith("[object URL")) return String(actual) === String(expected);
    if (
      actual instanceof Error &&
      !(String(actual) === String(expected) && isDeepEqual(actual.cause, expected["cause"]))
    ) {
      return false;
    }
    if (actual instanceof Map || actual instanceof Set) {
      const expectedItems = Array.from<unknown>(Object(expected));
      return (
        actual.size === expectedItems.length &&
        [...actual].every((item) => expectedItems.some((candidate) => isDeepEqual(item, candidate)))
      );
    }
    const keys = Object.keys(actual);
    const isPropertyEqual = (key: string) => Object.hasOwn(expected, key) && isDeepEqual(actual[key], expected[key]);
    return keys.length === Object.keys(expected).length && keys.every(isPropertyEqual);
  };
}

function createEqualityAssertion(isEqual: Comparator, expectedResult: boolean) {
  return (actual: unknown, expected: unknown, message?: Message) =>
    assertCondition(
      isEqual(actual, expected) === expectedResult,
      message,
      () =>
        `expected ${String(formatValue(actual))} ${expectedResult ? "to equal" : "not to equal"} ${String(formatValue(expected))}`,
    );
}

/** `expected` is an error class, a predicate, a regular expression, or an object of expected properties. */
function matchesError(error: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (expected === Error || Object(expected).prototype instanceof Error) return error instanceof Object(expected);
  if (typeof expected === "function") return expected(error) === true;
  const matchesProperty = ([key, value]: [string, unknown]) =>
    value instanceof RegExp
      ? matchesError(Object(error)[key], value)
      : createDeepComparator(Object.is)(Object(error)[key], value);
  const nonEnumerable = expected instanceof Error ? { name: expected.name, message: expected.message } : {};
  return !isObject(expected) || Object.entries({ ...expected, ...nonEnumerable }).every(matchesProperty);
}

function throws(callback: () => unknown, expected?: unknown, message?: Message): void {
  try {
    callback();
  } catch (error) {
    return assertCondition(
      matchesError(error, expected),
      message,
      () => `the error does not match the expectation: ${String(error)}`,
    );
  }
  assertCondition(false, typeof expected === "string" ? expected : message, () => "expected an error");
}

const toPromise = async (callback: unknown) => (typeof callback === "function" ? callback() : callback);
const ok = (value: unknown, message?: Message) =>
  assertCondition(value, message, () => `expected ${String(value)} to be true`);
const createMatchAssertion = (expectedResult: boolean) => (text: string, pattern: RegExp, message?: Message) =>
  assertCondition(
    typeof text === "string" && pattern.test(text) === expectedResult,
    message,
    () => `expected ${formatValue(text)} ${expectedResult ? "" : "not "}to match ${pattern}`,
  );

function createAssertModule(isEqual: Comparator) {
  return Object.assign((value: unknown, message?: Message) => ok(value, message), {
    AssertionError,
    ok,
    equal: createEqualityAssertion(isEqual, true),
    notEqual: createEqualityAssertion(isEqual, false),
    deepEqual: createEqualityAssertion(createDeepComparator(isEqual), true),
    notDeepEqual: createEqualityAssertion(createDeepComparator(isEqual), false),
    strictEqual: createEqualityAssertion(Object.is, true),
    notStrictEqual: createEqualityAssertion(Object.is, false),
    deepStrictEqual: createEqualityAssertion(createDeepComparator(Object.is), true),
    notDeepStrictEqual: createEqualityAssertion(createDeepComparator(Object.is), false),
    match: createMatchAssertion(true),
    doesNotMatch: createMatchAssertion(false),
    fail: (message?: Message) => assertCondition(false, message, () => "failed"),
    ifError: (error: Message | null) =>
      assertCondition(error === undefined || error === null, error ?? undefined, String),
    throws,
    doesNotThrow: (callback: () => unknown) => void callback(),
    doesNotReject: async (callback: unknown) => void (await toPromise(callback)),
    async rejects(callback: unknown, expected?: unknown, message?: Message) {
      const [result] = await Promise.allSettled([toPromise(callback)]);
      const rethrow = () => {
        if (result.status === "rejected") throw result.reason;
      };
      throws(rethrow, expected, message);
    },
  });
}

const strict = createAssertModule(Object.is);

export default Object.assign(createAssertModule(isLooselyEqual), { strict: Object.assign(strict, { strict }) });
