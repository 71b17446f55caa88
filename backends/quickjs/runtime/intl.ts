// The commonly used subset of `Intl`, for American English.
//
// The engine has no locale data, so any other locale or option throws. Otherwise text that differs from the output of
// Node.js would silently reach prompts and results.

type Options = Record<string, string | number | boolean | undefined>;

function throwUnsupported(feature: string): never {
  throw new RangeError(`a coordinator has no locale data for ${feature}: format the value manually`);
}

/** `supported` maps each supported option to its allowed values, or to null if any value is allowed. */
function validateOptions(
  locales: unknown,
  options: Options,
  supported: Record<string, string[] | null>,
  localePattern = /^en(-US)?$/i,
) {
  const [locale = "default"] = [locales].flat();
  if (locale !== "default" && !localePattern.test(String(locale))) throwUnsupported(`\`${String(locale)}\``);
  for (const [key, value] of Object.entries(options)) {
    const isSupported = supported[key] === null || supported[key]?.includes(String(value));
    if (value !== undefined && !isSupported) throwUnsupported(`\`${key}: ${value}\``);
  }
  return options;
}

const MAX_CACHE_ENTRIES = 100_000;

/** Caches the results of `compute`, because a sort compares each item many times. */
function memoize<T>(compute: (key: string) => T): (key: string) => T {
  const cache = new Map<string, T>();
  return (key) => {
    if (cache.size === MAX_CACHE_ENTRIES) cache.clear();
    const value = cache.get(key) ?? compute(key);
    cache.set(key, value);
    return value;
  };
}

const PUNCTUATION = "\t\n\r _-–—,;:!?.'‘’\"“”()[]{}@*/\\&#%`^+<=>|~$";
/** In sort order: acute, grave, breve, circumflex, caron, ring, diaeresis and tilde. Other accents sort last. */
const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u0303";
/** Maps the letters that Unicode does not decompose to the base letters by which they sort. */
const LIGATURES: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d" };

function Collator(locales?: unknown, requested: Options = {}) {
  const supported = { numeric: null, sensitivity: ["base", "accent", "variant"], usage: ["sort"] };
  const { numeric, sensitivity } = validateOptions(locales, requested, supported, /^en\b/i);
  // The primary key is punctuation, digits and letters, the secondary key is accents, and the tertiary key is case.
  const computeSortKey = (value: string) => {
    const text = value.normalize("NFD");
    const lower = text.toLowerCase().replace(/[ßæœøłđð]/g, (character) => `${LIGATURES[character]}\u0338`);
    const letters = lower
      .replace(/\p{M}/gu, "")
      .replace(/\d+/g, (digits) => (numeric ? digits.replace(/^0+/, "").padStart(32, "0") : digits))
      .replace(/[^\da-z]/g, (mark) =>
        PUNCTUATION.includes(mark) ? String.fromCharCode(PUNCTUATION.indexOf(mark) + 1) : mark,
      );
    const accents = lower
      .replace(/\P{M}/gu, " ")
      .replace(/\p{M}/gu, (mark) => (ACCENTS.includes(mark) ? String(ACCENTS.indexOf(mark)) : mark))
      .trimEnd();
    const cases = text.replace(/./gsu, (character) => (character === character.toLowerCase() ? " " : "U")).trimEnd();
    return [letters, accents, cases].slice(0, { base: 1, accent: 2 }[String(sensitivity)]).join("\0");
  };
  const getSortKey = memoize(computeSortKey);
  return {
    compare(left: unknown, right: unknown): number {
      const [leftKey, rightKey] = [getSortKey(String(left)), getSortKey(String(right))];
      return Number(leftKey > rightKey) - Number(leftKey < rightKey);
    },
  };
}

const CURRENCIES: Record<string, string> = { USD: "$", EUR: "€", GBP: "£" };

/** Returns `magnitude * 10 ** shift`, rounded half up. Unlike `toFixed`, it rounds 1.005 to 1.01. */
function scaleToInteger(magnitude: number | bigint, shift: number): string {
  const [mantissa = "", exponent = 0] = String(magnitude).split("e");
  const [whole = "", fraction = ""] = mantissa.split(".");
  const zeros = shift + Number(exponent) - fraction.length;
  const unit = 10n ** BigInt(Math.abs(zeros));
  return String(zeros < 0 ? (BigInt(whole + fraction) + unit / 2n) / unit : BigInt(whole + fraction) * unit);
}

function NumberFormat(locales?: unknown, requested: Options = {}) {
  const supported = {
    style: ["decimal", "percent", "currency"],
    currency: Object.keys(CURRENCIES),
    useGrouping: null,
    minimumFractionDigits: null,
    maximumFractionDigits: null,
  };
  const { style, currency, useGrouping, ...digits } = validateOptions(
    locales,
    requested,
    supported,
    /^en(-(US|GB))?$/i,
  );
  const [defaultMinDigits = 0, defaultMaxDigits = 3] = { percent: [0, 0], currency: [2, 2] }[String(style)] ?? [];
  const minDigits = Number(
    digits.minimumFractionDigits ??
      Math.min(defaultMinDigits, Number(digits.maximumFractionDigits ?? defaultMaxDigits)),
  );
  const maxDigits = Number(digits.maximumFractionDigits ?? Math.max(defaultMaxDigits, minDigits));
  const [prefix, suffix] = [style === "currency" ? CURRENCIES[String(currency)] : "", style === "percent" ? "%" : ""];
  const formatMagnitude = (magnitude: number | bigint) => {
    if (typeof magnitude === "number" && !Number.isFinite(magnitude)) return Number.isNaN(magnitude) ? "NaN" : "∞";
    const allDigits = scaleToInteger(magnitude, maxDigits + (suffix ? 2 : 0)).padStart(maxDigits + 1, "0");
    const whole = allDigits.slice(0, allDigits.length - maxDigits);
    const fraction = allDigits.slice(whole.length).replace(/0+$/, "").padEnd(minDigits, "0");
    return (useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",")) + (fraction && `.${fraction}`);
  };
  return {
    format(value: unknown): string {
      const number = typeof value === "bigint" ? value : Number(value);
      const isNegative = number < 0 || Object.is(number, -0);
      return `${isNegative ? "-" : ""}${prefix}${formatMagnitude(isNegative ? -number : number)}${suffix}`;
    },
  };
}

function ListFormat(locales?: unknown, requested: Options = {}) {
  const { type } = validateOptions(locales, requested, { type: ["conjunction", "disjunction"], style: ["long"] });
  const conjunction = type === "disjunction" ? "or" : "and";
  return {
    format: ([...items]: Iterable<string>) =>
      items.length < 3
        ? items.join(` ${conjunction} `)
        : `${items.slice(0, -1).join(", ")}, ${conjunction} ${items.at(-1)}`,
  };
}

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const NUMERIC_STYLES = ["numeric", "2-digit"];
const NAME_STYLES = ["long", "short"];
const DEFAULT_FIELDS = {
  date: { year: "numeric", month: "numeric", day: "numeric" },
  time: { hour: "numeric", minute: "2-digit", second: "2-digit" },
};

/** The format has the fields in `defaults`, unless `requested` selects at least one of them. */
function createDateFormat(locales: unknown, requested: Options, defaults: Options) {
  const supported = {
    year: NUMERIC_STYLES,
    month: [...NUMERIC_STYLES, ...NAME_STYLES],
    day: NUMERIC_STYLES,
    weekday: NAME_STYLES,
    timeZone: ["UTC"],
  };
  validateOptions(locales, requested, {
    ...supported,
    hour: NUMERIC_STYLES,
    minute: NUMERIC_STYLES,
    second: NUMERIC_STYLES,
    hour12: null,
  });
  const selectableFields = [...Object.keys(defaults), ...(defaults.day ? ["weekday"] : [])];
  const options = selectableFields.some((part) => requested[part]) ? requested : { ...requested, ...defaults };
  if (!options.hour && (options.minute || options.second)) throwUnsupported("a time without its hour");
  const formatTwoDigits = (value: number) => String(value % 100).padStart(2, "0");
  const formatDigits = (part: string, value: number) =>
    options[part] && (options[part] === "2-digit" ? formatTwoDigits(value) : `${value}`);
  const formatName = (part: string, text = "") =>
    options[part] && (options[part] === "short" ? text.slice(0, 3) : text);
  const joinParts = (separator: string, ...parts: unknown[]) => parts.filter(Boolean).join(separator);
  const format = (value: Date | number = Date.now()) => {
    // The offset makes the UTC fields of `date` equal to the fields in the requested time zone.
    const date = new Date(Number(value) - (options.timeZone ? 0 : new Date(value).getTimezoneOffset() * 60_000));
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    const [year, day] = [formatDigits("year", date.getUTCFullYear()), formatDigits("day", date.getUTCDate())];
    const calendar = NAME_STYLES.includes(String(options.month))
      ? joinParts(day ? ", " : " ", joinParts(" ", formatName("month", MONTHS[date.getUTCMonth()]), day), year)
      : joinParts("/", formatDigits("month", date.getUTCMonth() + 1), day, year);
    const [hours, is12Hour] = [date.getUTCHours(), options.hour12 !== false];
    const hour = is12Hour ? formatDigits("hour", hours % 12 || 12) : formatTwoDigits(hours || 24);
    const [minute, second] = [date.getUTCMinutes(), date.getUTCSeconds()].map(formatTwoDigits);
    const clock = joinParts(":", hour, options.minute && minute, options.second && second);
    const time = options.hour && joinParts(" ", clock, is12Hour && (hours < 12 ? "AM" : "PM"));
    const dateText = joinParts(", ", formatName("weekday", WEEKDAYS[date.getUTCDay()]), calendar);
    return joinParts(options.month === "long" ? " at " : calendar ? ", " : " ", dateText, time);
  };
  return { format };
}

function DateTimeFormat(locales?: unknown, options: Options = {}) {
  return createDateFormat(locales, options, options.hour ? {} : DEFAULT_FIELDS.date);
}

const getCollator = memoize((settings) => {
  const { locales, options } = JSON.parse(settings);
  return Collator(locales, options);
});
const createDateFormatter =
  (defaults: Options) =>
  (date: Date, locales?: unknown, options: Options = {}) =>
    createDateFormat(locales, options, defaults).format(date);
const formatNumber = (value: number | bigint, locales?: unknown, options?: Options) =>
  NumberFormat(locales, options).format(value.valueOf());

export default {
  // As in Node.js, each constructor can be called with or without `new`.
  Intl: { Collator, DateTimeFormat, ListFormat, NumberFormat },
  "String.localeCompare": (left: string, right: string, locales?: unknown, options?: Options) =>
    getCollator(JSON.stringify({ locales, options })).compare(left, right),
  "Number.toLocaleString": formatNumber,
  "BigInt.toLocaleString": formatNumber,
  "Date.toLocaleDateString": createDateFormatter(DEFAULT_FIELDS.date),
  "Date.toLocaleTimeString": createDateFormatter(DEFAULT_FIELDS.time),
  "Date.toLocaleString": createDateFormatter({ ...DEFAULT_FIELDS.date, ...DEFAULT_FIELDS.time }),
};
