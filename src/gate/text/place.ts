// Where hunks go. Each format has its own rules.
import { misfit, oldLinesOf, type Hunk } from "./hunk.ts";
import { LENIENT, seekerOf, STRICT } from "./seek.ts";

export interface Placed {
  hunk: Hunk;
  /** The line, from 0, at which its old lines start. */
  at: number;
}

/** Places every hunk in the file's lines, or throws `conflict`. */
export type Place = (path: string, lines: string[], hunks: Hunk[]) => Placed[];

/** Line numbers only choose among the places that fit, after the error seen so far is allowed for. */
export const placeUnified: Place = (path, lines, hunks) => {
  const seek = seekerOf(lines, hunks, STRICT);
  let next = 0;
  let drift = 0;
  return hunks.map((hunk, index) => {
    const { stated, atEnd } = hunk;
    const wanted = oldLinesOf(hunk);
    const from = stated !== undefined && stated < (hunks[index - 1]?.stated ?? 0) ? 0 : next;
    const near = stated === undefined ? from : stated + drift;
    const at = seek(wanted, { from, near, atEnd }) ?? seek(wanted, { from: 0, near, atEnd });
    if (at === undefined && wanted.length === 0) {
      throw misfit(path, index, `it adds after line ${near}, and the file has ${lines.length}.`, []);
    }
    if (at === undefined) throw misfit(path, index, expected(hunk), wanted);
    const rival = stated === undefined ? seek(wanted, { from: at + 1, atEnd }) : undefined;
    if (rival !== undefined) {
      const problem = `it has no line number, and fits at both line ${at + 1} and line ${rival + 1}.`;
      throw misfit(path, index, problem, wanted);
    }
    // The next hunk may share context with this one, but does not start at the same line.
    const context = hunk.lines.length - 1 - hunk.lines.findLastIndex((line) => line[0] !== " ");
    next = at + Math.max(wanted.length - context, Math.min(wanted.length, 1));
    if (stated !== undefined) drift = at - stated;
    return { hunk, at };
  });
};

/** As in Codex: the first fit after the hunk before and after the anchors. With no old lines, the file's end. */
export const placeCodex: Place = (path, lines, hunks) => {
  const seek = seekerOf(lines, hunks, LENIENT);
  let from = 0;
  return hunks.map((given, index) => {
    for (const anchor of given.anchors) {
      const at = seek([anchor], { from });
      if (at === undefined) throw misfit(path, index, `its @@ line was not found${after(from)}:`, [anchor]);
      from = at + 1;
    }
    for (const hunk of [given, withoutLastBlank(given)]) {
      const wanted = oldLinesOf(hunk);
      if (wanted.length === 0) return { hunk, at: lines.length };
      const at = seek(wanted, { from, atEnd: hunk.atEnd });
      if (at === undefined) continue;
      from = at + wanted.length;
      return { hunk, at };
    }
    throw misfit(path, index, expected(given, after(from)), oldLinesOf(given));
  });
};

/** A last old line that is empty may stand only for the ending of the line before it. */
function withoutLastBlank(hunk: Hunk): Hunk {
  const last = hunk.lines.findLastIndex((line) => line[0] !== "+");
  if (hunk.lines[last]?.length !== 1) return hunk;
  const setsOffNewLines = hunk.lines[last] === " " && last < hunk.lines.length - 1;
  return { ...hunk, lines: setsOffNewLines ? hunk.lines.with(last, "+") : hunk.lines.toSpliced(last, 1) };
}

function after(line: number): string {
  return line > 0 ? ` after line ${line}` : "";
}

function expected(hunk: Hunk, where = ""): string {
  return `it expects these lines${hunk.atEnd ? " at the end of the file" : where}:`;
}
