// Reads the lines of a unified diff that name a file.
import { parsePatch } from "diff";
import { malformed, type Section } from "./hunk.ts";

const GIT_LINE =
  /^(?:index |(?:old|new|new file|deleted file) mode |(?:dis)?similarity index |(?:rename|copy) (?:from|to) |Binary files |GIT binary patch)/;
const UNSUPPORTED: [RegExp, string][] = [
  [/^copy /, "copies a file.\nAdd the new file in full, or copy it with a command."],
  [/^(?:Binary files|GIT binary)/, "is about a binary file.\nChange that file with a command."],
  [/^(?:index \S+|[a-z ]+ mode) 120000/, "is about a symbolic link.\nChange the link with a command."],
  [/^(?:index \S+|[a-z ]+ mode) 160000/, "is about a submodule.\nChange the submodule with git."],
];
const SPACED_TIME = /(?<! ) +(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?(?: [-+]\d{4})?$)/;
/** `diff -N` dates a missing file to the epoch, in local time. */
const EPOCH = /^(?:1970-01-01|1969-12-31) /;

type Names = Pick<Section, "from" | "to">;

export function startsHeader(lines: string[], at: number): boolean {
  return lines[at]?.startsWith("diff --git ") === true || startsNames(lines, at);
}

function startsNames(lines: string[], at: number): boolean {
  return lines[at]?.startsWith("--- ") === true && lines[at + 1]?.startsWith("+++ ") === true;
}

export function readHeader(lines: string[], start: number): Omit<Section, "hunks"> & { end: number } {
  let at = start;
  if (!startsNames(lines, at)) {
    for (at++; GIT_LINE.test(lines[at] ?? ""); at++) {
      const refusal = UNSUPPORTED.find(([pattern]) => pattern.test(lines[at] ?? ""));
      if (refusal) throw malformed(lines, at, refusal[1]);
    }
  }
  const [git] = at > start ? parsePatch(lines.slice(start, at).join("\n")) : [];
  const gitNames = { from: git?.oldFileName, to: git?.newFileName };
  const named = startsNames(lines, at) ? readNames(lines, at, git !== undefined) : undefined;
  const { from, to } = git?.isRename || !named ? gitNames : named;

  // Git's prefixes can be other letters, or be turned off: then its first line has one name twice.
  const prefixed = git ? !hasOneNameTwice(lines[start] ?? "") : hasPrefixes({ from, to });
  const pathOf = (name?: string): string | undefined =>
    prefixed ? name?.replace(/^[abciow12]\//, "") : name;
  const names = {
    from: git?.isCreate ? undefined : pathOf(from),
    to: git?.isDelete ? undefined : pathOf(to),
  };
  if (names.from === "" || names.to === "" || (names.from ?? names.to) === undefined) {
    throw malformed(lines, start, 'names no file.\nWrite the paths as "a/PATH" and "b/PATH".');
  }
  const executable = git?.newMode === undefined ? undefined : (Number.parseInt(git.newMode, 8) & 0o100) !== 0;
  return { ...names, executable, end: named ? at + 2 : at };
}

function readNames(lines: string[], at: number, isGit: boolean): Names {
  const pair = lines.slice(at, at + 2).map((line) => line.replace(SPACED_TIME, "\t"));
  const { oldFileName, newFileName, oldHeader = "", newHeader = "" } = parsePatch(pair.join("\n"))[0] ?? {};
  const ranges = lines[at + 2] ?? "";
  const added = oldFileName === "/dev/null" || (EPOCH.test(oldHeader) && ranges.startsWith("@@ -0,0 "));
  const deleted = newFileName === "/dev/null" || (EPOCH.test(newHeader) && ranges.includes(" +0,0 @@"));
  const names = { from: added ? undefined : oldFileName, to: deleted ? undefined : newFileName };
  const { from, to } = names;
  if (isGit || from === undefined || to === undefined || from === to || hasPrefixes(names)) return names;

  // `diff` compares two copies of one file. It never means that one should move onto the other.
  if (from.replace(/(?:\.(?:orig|old|bak)|~)$/, "") === to) return { from: to, to };
  if (to === `${from}.new`) return { from, to: from };
  if (oldHeader === "") return names;
  throw malformed(lines, at, 'names another file than the next line.\nWrite both as "a/PATH" and "b/PATH".');
}

function hasOneNameTwice(line: string): boolean {
  const names = line.slice("diff --git ".length);
  const first = names.slice(0, names.length >> 1);
  return names === `${first} ${first}`;
}

function hasPrefixes({ from, to }: Names): boolean {
  return (from?.startsWith("a/") ?? true) && (to?.startsWith("b/") ?? true);
}
