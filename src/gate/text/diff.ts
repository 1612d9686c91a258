import { formatPatch, OMIT_HEADERS, structuredPatch } from "diff";
import { LIMITS } from "../../base/limits.ts";
import { decode, encodingByBom, encodingOf, textOf } from "./encoding.ts";

const EMPTY = Buffer.alloc(0);

/** What the owner is shown of a change. An undefined side is a file that does not exist. */
export function diffOf(
  path: string,
  before: Buffer | undefined,
  after: Buffer | undefined,
  binaryToo = true,
): string {
  if (before && after ? before.equals(after) : before === after) return "";
  const oldEncoding = encodingOf(before ?? EMPTY, true);
  const guessed = encodingOf(after ?? EMPTY, true);
  if (oldEncoding === undefined || guessed === undefined) {
    const sizes = `Binary file ${shown(path)}: ${sizeOf(before)} before, ${sizeOf(after)} after.\n`;
    return binaryToo ? sizes + binaryHunks(before, after) : sizes;
  }
  // A small edit can sway the guess. Reading the two sides differently would show changes that are not there.
  const newEncoding = oldEncoding.startsWith("utf-") || guessed.startsWith("utf-") ? guessed : oldEncoding;
  const hunks = hunksOf(decode(before ?? EMPTY, oldEncoding), decode(after ?? EMPTY, newEncoding));

  const [was, is] = [formOf(before, oldEncoding), formOf(after, newEncoding)];
  let note = "";
  if (before && after && was !== is) note = `The encoding changes from ${was} to ${is}.\n`;
  else if (before && after && hunks === "") note = `Only bytes that do not show in ${was} change.\n`;
  const from = before ? shown(`a/${path}`) : "/dev/null";
  const to = after ? shown(`b/${path}`) : "/dev/null";
  return `${note}--- ${from}\n+++ ${to}\n${hunks}`;
}

/** A shell runs a script that has a NUL in it, so being binary must not hide what a file says. */
function binaryHunks(before: Buffer | undefined, after: Buffer | undefined): string {
  const [was, is] = [before ?? EMPTY, after ?? EMPTY].map(
    (bytes) => textOf(bytes) ?? (bytes.length <= LIMITS.diffBytes ? bytes.toString() : undefined),
  );
  return is === undefined ? "" : hunksOf(was ?? "", is);
}

function hunksOf(before: string, after: string): string {
  if (before === after) return "";
  const options = { context: 3, timeout: LIMITS.diffMs };
  const patch = before && after ? structuredPatch("", "", before, after, "", "", options) : undefined;
  if (patch) return formatPatch(patch, OMIT_HEADERS);
  const [removed, added] = [whole("-", before), whole("+", after)];
  return `@@ -${removed.range} +${added.range} @@\n${removed.lines}${added.lines}`;
}

function whole(sign: string, text: string): { range: string; lines: string } {
  if (text === "") return { range: "0,0", lines: "" };
  const terminated = text.endsWith("\n");
  const lines = (terminated ? text.slice(0, -1) : text).split("\n");
  const end = terminated ? "\n" : "\n\\ No newline at end of file\n";
  return { range: `1,${lines.length}`, lines: sign + lines.join(`\n${sign}`) + end };
}

/** A name stays readable in any script, but cannot pass for lines of the diff. */
function shown(path: string): string {
  return /[\p{Cc}"\\]/u.test(path) ? JSON.stringify(path) : path;
}

function sizeOf(bytes: Buffer | undefined): string {
  return bytes ? `${bytes.length} bytes` : "absent";
}

function formOf(bytes: Buffer | undefined, encoding: string): string {
  return bytes && encodingByBom(bytes) ? `${encoding} with a BOM` : encoding;
}
