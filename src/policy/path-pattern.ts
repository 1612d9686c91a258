import ignore from "ignore";

/** What a path pattern is relative to. */
export interface Ground {
  root: string;
  home: string;
  /** Whether the project's file system ignores letter case. */
  caseless: boolean;
}

export interface PathMatcher {
  /** For a pattern that names a place on the machine: the folder or file before its first wildcard. */
  base: string | undefined;
  /** Text that every matching path holds, whatever its letter case. */
  telltale: string;
  /** `path` is absolute, and ends in `/` if it is a folder. */
  matches(path: string): boolean;
}

const WILDCARD = /(?<!\\)[*?[]/;

export function parsePathPattern(text: string): string {
  if (/\)[\s,]+\w+\(/.test(text)) throw new Error("a rule holds one pattern");
  if (text.startsWith("!")) throw new Error("a path cannot start with !; list it under except");
  if (/^~[^/]|^\$/.test(text)) throw new Error("write the home folder as ~/");
  if (/\{.*,.*\}/.test(text)) throw new Error("paths take no {a,b}; write a rule for each");
  if (/\\(\w|$)/.test(text)) throw new Error("paths are written with /, not \\");
  if (/(?<!\\)\[[^\]]*$/.test(text)) throw new Error("a [ is not closed; write \\[ for the character");
  if (text.split("/").includes("..")) throw new Error("a path cannot hold ..; start it with / or ~/");
  const tidy = text.replace(/(?<=\/)(\.?\/)+/g, "").replace(/\/\.$/, "/");
  return [".", "./", "/"].includes(tidy) ? `${tidy === "/" ? "/" : "./"}**` : tidy;
}

/**
 * `~/x` is in the home folder and `./x` or `a/x` in the project. A bare name applies at any depth,
 * anywhere. `/x` is read both ways, from the top of the machine and of the project, so that a deny
 * rule holds whichever its author meant.
 */
export function pathMatcher(pattern: string, { root, home, caseless }: Ground): PathMatcher {
  const absolute = withHome(pattern, escapePath(home));
  const line = absolute.normalize().replace(/^\.\//, "/").replace(/^#/, "\\#");
  const onMachine = absolute.startsWith("/");
  const floats = line.startsWith("**/") || !line.slice(0, -1).includes("/");
  const fold = (text: string): string => (caseless ? text.toLowerCase() : text);
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(fold(line));
  const literals = fold(line).split(/\[.*\]|\\.|[*?/]/);
  const telltale = literals.reduce((longest, each) => (each.length > longest.length ? each : longest));
  return {
    base: onMachine ? baseOf(absolute) : undefined,
    telltale,
    matches(path) {
      // The library remembers each path that it is asked about, so it sees only those that could match.
      if (!fold(path).includes(telltale)) return false;
      const inside = isWithin(root, path);
      if (inside && matcher.ignores(fold(path.slice(root.length + 1)))) return true;
      return (onMachine || (floats && !inside)) && matcher.ignores(fold(path.slice(1)));
    },
  };
}

/** The same pattern with the part before its first wildcard replaced. */
export function rebase(pattern: string, home: string, move: (base: string) => string): string {
  const absolute = withHome(pattern, escapePath(home));
  if (!absolute.startsWith("/")) return pattern;
  const base = baseOf(absolute);
  const moved = move(base);
  const rest = absolute.split("/").slice(base.split("/").length);
  return moved === base ? pattern : [escapePath(moved), ...rest].join("/");
}

export function escapePath(path: string): string {
  return path.replace(/[\\*?[\]]| $/g, "\\$&");
}

/** A pattern for one path. What no pattern can spell is matched by `?`. */
export function spelled(path: string): string {
  return comparable(path)
    .split(/[{()\\]|[^\S ]|\p{C}| $/u)
    .map(escapePath)
    .join("?");
}

/** Whether `path` is `folder` or lies under it. */
export function isWithin(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || path[folder.length] === "/" || folder === "/")
  );
}

export function withHome(path: string, home: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

function baseOf(absolute: string): string {
  const parts = absolute.replace(/\/$/, "").split("/");
  const wild = parts.findIndex((part) => WILDCARD.test(part));
  return (wild < 0 ? parts : parts.slice(0, wild)).join("/").replace(/\\(.)/g, "$1") || "/";
}

/** A path as patterns see it: composed, and with no line break to stop a wildcard. */
export function comparable(path: string): string {
  return /[^ -~]/.test(path) ? path.normalize().replace(/[\n\r\u2028\u2029]/g, "_") : path;
}
