// A three-way merge by lines. It works on bytes, so every encoding and line ending passes through.
import { diffArrays } from "diff";
import { encodingOf } from "./encoding.ts";

/** The base's lines from `start` up to `end` are replaced. */
interface Edit {
  start: number;
  end: number;
  lines: string[];
}

/** Nothing if a side is binary, if both sides change the same lines or add at the same place, or after `ms`. */
export function merge(base: Buffer, ours: Buffer, theirs: Buffer, ms = 1000): Buffer | undefined {
  if (ms <= 0 || [base, ours, theirs].some((bytes) => encodingOf(bytes, true) === undefined))
    return undefined;
  const lines = linesOf(base);
  const [first, second] = [ours, theirs].map((side) => editsOf(lines, linesOf(side), ms / 2));
  if (!first || !second) return undefined;

  const parts: string[][] = [];
  let last: Edit | undefined;
  for (const edit of [...first, ...second].toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const samePlace = edit.start === last?.start && edit.end === last.end;
    if (samePlace && edit.lines.join("") === last?.lines.join("")) continue;
    if (samePlace || edit.start < (last?.end ?? 0)) return undefined;
    parts.push(lines.slice(last?.end ?? 0, edit.start), edit.lines);
    last = edit;
  }
  const merged = [...parts, lines.slice(last?.end ?? 0)].flat();
  // Only the last line may lack its end: any other would run into the next.
  const sound = merged.slice(0, -1).every((line) => /[\r\n]$/.test(line));
  return sound ? Buffer.from(merged.join(""), "latin1") : undefined;
}

function linesOf(bytes: Buffer): string[] {
  return bytes.length === 0 ? [] : bytes.toString("latin1").split(/(?<=\n|\r(?!\n))/);
}

function editsOf(from: string[], to: string[], timeout: number): Edit[] | undefined {
  const runs = diffArrays(from, to, { timeout });
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of runs ?? []) {
    const end = added ? at : at + value.length;
    const open = edits.at(-1)?.end === at ? edits.pop() : undefined;
    if (added || removed)
      edits.push({ start: open?.start ?? at, end, lines: added ? value : (open?.lines ?? []) });
    else if (open) edits.push(open);
    at = end;
  }
  return runs && edits;
}
