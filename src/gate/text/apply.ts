import { BOM, decode, encodingByBom } from "./encoding.ts";
import { misfit, type Hunk } from "./hunk.ts";
import type { Place, Placed } from "./place.ts";
import { spellNew, splice, textFileOf, type Splice, type TextFile } from "./splice.ts";

/** A run of removed and added lines. Context is no part of it, so context keeps its bytes. */
interface Change {
  hunk: number;
  start: number;
  end: number;
  added: string[];
  unterminated: boolean;
}

export function applyHunks(path: string, before: Buffer, hunks: Hunk[], place: Place): Buffer {
  const file = textFileOf(path, before);
  const { lines, offsets } = linesOf(file, hunks);
  const changes = place(path, lines, hunks)
    .flatMap(changesOf)
    .toSorted((a, b) => a.start - b.start || a.end - b.end);

  // A patch that shows the CRs of old lines is trusted about new ones. Otherwise they follow their neighbours.
  const showsEndings = hunks.some((hunk) =>
    hunk.lines.some((line) => line[0] !== "+" && line.endsWith("\r")),
  );
  const terminated = file.units.endsWith("\n") ? lines.length : lines.length - 1;
  const endingOf = (line: number): string => {
    const end = offsets[Math.min(Math.max(line, 0) + 1, terminated)] ?? 0;
    return file.units[end - 2] === "\r" ? "\r\n" : "\n";
  };

  const splices = changes.map(({ hunk, start, end, added, unterminated }, index): Splice => {
    const previous = changes[index - 1];
    if (previous && (start < previous.end || previous.unterminated)) {
      throw misfit(path, hunk, `it overlaps hunk ${previous.hunk + 1} at line ${start + 1}.`, []);
    }
    const written = added.map((line, i) => {
      if (unterminated && i === added.length - 1) return line;
      return line + (showsEndings || line.endsWith("\r") ? "\n" : endingOf(Math.min(start + i, end - 1)));
    });
    const followsOpenLine = start > terminated && start > 0 && previous?.end !== start;
    const text = (followsOpenLine ? endingOf(start) : "") + written.join("");
    return { start: offsets[start] ?? 0, end: offsets[end] ?? 0, units: spellNew(file, text) };
  });
  return splice(file, splices);
}

/** The decoded lines without endings, and the offset in units of each and of the end. */
function linesOf(file: TextFile, hunks: Hunk[]): { lines: string[]; offsets: number[] } {
  const hasBom = encodingByBom(file.bytes) !== undefined;
  // Git shows a BOM as a part of the first line. To any other patch it lies before that line.
  const showsBom = hasBom && hunks[0]?.lines.some((line) => line[1] === BOM);
  let offset = hasBom && !showsBom ? spellNew(file, BOM).length : 0;
  const offsets = [offset];
  while (offset < file.units.length) {
    offset = file.units.indexOf("\n", offset) + 1 || file.units.length;
    offsets.push(offset);
  }
  const text = (showsBom ? BOM : "") + decode(file.bytes, file.encoding);
  return { lines: text.split(/\r?\n|\r$/, offsets.length - 1), offsets };
}

function changesOf({ hunk, at }: Placed, index: number): Change[] {
  const changes: Change[] = [];
  let change: Change | undefined;
  let next = at;
  for (const line of hunk.lines) {
    if (line[0] === " ") {
      change = undefined;
      next++;
      continue;
    }
    if (!change)
      changes.push((change = { hunk: index, start: next, end: next, added: [], unterminated: false }));
    if (line[0] === "+") change.added.push(line.slice(1));
    else change.end = ++next;
  }
  if (change && hunk.unterminated) change.unterminated = true;
  return changes;
}
