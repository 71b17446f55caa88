// POSIX path operations, which never access the file system.

const isAbsolute = (path: string) => path.startsWith("/");
const splitSegments = (path: string) => path.split("/").filter((segment) => segment !== "");
const trimTrailingSlashes = (path: string) => path.replace(/(?<=[^/])\/+$/, "");

function normalize(path: string): string {
  const segments: string[] = [];
  for (const segment of splitSegments(path)) {
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else if (segment !== "." && !(segment === ".." && isAbsolute(path))) segments.push(segment);
  }
  const normalized = (isAbsolute(path) ? "/" : "") + segments.join("/") || ".";
  return path.endsWith("/") && normalized !== "/" ? `${normalized}/` : normalized;
}

function join(...paths: string[]): string {
  if (paths.some((path) => typeof path !== "string")) throw new TypeError("a path must be a string");
  return normalize(paths.filter((path) => path !== "").join("/"));
}

function resolve(...paths: string[]): string {
  const candidates = [__dw.native.cwd, ...paths];
  return trimTrailingSlashes(join(...candidates.slice(candidates.findLastIndex(isAbsolute))));
}

function relative(from: string, to: string): string {
  const [fromSegments, toSegments] = [splitSegments(resolve(from)), splitSegments(resolve(to))];
  let commonCount = 0;
  while (commonCount < fromSegments.length && fromSegments[commonCount] === toSegments[commonCount]) commonCount++;
  return [...fromSegments.slice(commonCount).fill(".."), ...toSegments.slice(commonCount)].join("/");
}

function basename(path: string, suffix = ""): string {
  const base = splitSegments(path).at(-1) ?? "";
  return suffix !== "" && base !== suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base;
}

function extname(path: string): string {
  const base = basename(path);
  return base.lastIndexOf(".") > 0 && base !== ".." ? base.slice(base.lastIndexOf(".")) : "";
}

function parse(path: string) {
  const [root, ext] = [isAbsolute(path) ? "/" : "", extname(path)];
  const dir = path.slice(0, Math.max(trimTrailingSlashes(path).lastIndexOf("/"), 0)) || root;
  return { root, dir, base: basename(path), ext, name: basename(path, ext) };
}

function format({ root = "", dir, base, name = "", ext = "" }: Partial<ReturnType<typeof parse>>): string {
  const file = base || name + (ext === "" || ext.startsWith(".") ? ext : `.${ext}`);
  return dir && dir !== root ? `${dir}/${file}` : root + file;
}

const dirname = (path: string) => parse(path).dir || ".";
const posix = { basename, dirname, extname, format, isAbsolute, join, normalize, parse, relative, resolve };

export default Object.assign(posix, { posix, sep: "/", delimiter: ":" });
