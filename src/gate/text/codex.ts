// Reads `*** Begin Patch` blocks.
import { looksLikePatch, malformed, type Hunk, type Section } from "./hunk.ts";

export const BEGIN = "*** Begin Patch";
const END = "*** End Patch";
const HEADER = /^\*\*\* (Add|Update|Delete) File: (.+)$/;
const MOVE = /^\*\*\* Move to: (.+)$/;

export function readCodex(lines: string[]): Section[] {
  const sections: Section[] = [];
  let begun: number | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const header = HEADER.exec(line.trim());
    if (begun === undefined) {
      if (line.trim() === BEGIN) begun = at;
      else if (looksLikePatch(line))
        throw malformed(lines, at, `is outside the block.\nPut it before "${END}".`);
    } else if (line.trim() === END) {
      begun = undefined;
    } else if (header) {
      const end = endOfSection(lines, at, header[1] === "Update");
      sections.push(readSection(lines, at, end, header));
      at = end - 1;
    } else if (line.trim() !== "") {
      const headers = '"*** Add File: ", "*** Update File: " or "*** Delete File: "';
      throw malformed(lines, at, `names no file.\nStart each file with ${headers} and its path.`);
    }
  }
  if (begun !== undefined) {
    throw malformed(lines, begun, `has no "${END}".\nThe patch may have been cut short: send all of it.`);
  }
  return sections;
}

/** In an update an indented marker is context: the file itself may quote a patch. */
function endOfSection(lines: string[], start: number, hasContext: boolean): number {
  const last = hasContext ? lines.findLastIndex((line) => line.trim() !== "") : -1;
  for (let at = start + 1; at < lines.length; at++) {
    const line = hasContext && at !== last ? lines[at]?.trimEnd() : lines[at]?.trim();
    if (line === END || HEADER.test(line ?? "")) return at;
  }
  return lines.length;
}

function readSection(lines: string[], start: number, end: number, header: RegExpExecArray): Section {
  const path = (header[2] ?? "").trim();
  if (header[1] === "Update") {
    const to = MOVE.exec(lines[start + 1]?.trimEnd() ?? "")?.[1]?.trim();
    const hunks = readHunks(lines, start + (to === undefined ? 1 : 2), end);
    if (hunks.length > 0) return { from: path, to: to ?? path, hunks };
    if (to !== undefined) return { from: path, to, hunks: undefined };
    throw malformed(lines, start, "has no hunks.\nAdd the changed lines, or leave the file out.");
  }
  const body = lines.slice(start + 1, end);
  while (body.at(-1)?.trim() === "") body.pop();
  if (header[1] === "Delete") {
    if (body.length > 0) throw malformed(lines, start + 1, "follows a deletion.\nGive only the file's path.");
    return { from: path, to: undefined, hunks: undefined };
  }
  const stray = body.findIndex((line) => line[0] !== "+");
  if (stray !== -1) {
    throw malformed(lines, start + 1 + stray, 'is in a new file.\nStart each of its lines with "+".');
  }
  return { from: undefined, to: path, hunks: [{ lines: body, anchors: [] }] };
}

function readHunks(lines: string[], start: number, end: number): Hunk[] {
  const hunks: Hunk[] = [];
  let hunk: Hunk | undefined;
  let blanks = 0;
  // Empty lines that end a hunk may be context or mere spacing. One is kept to help place it.
  const close = (): void => {
    if (blanks > 0 && !hunk?.atEnd && hunk?.lines.some((line) => line[0] !== "+")) hunk.lines.push(" ");
    blanks = 0;
  };
  for (let at = start; at < end; at++) {
    const line = lines[at] ?? "";
    if (line === "") {
      if (hunk) blanks++;
    } else if (/^@@(?: |\s*$)/.test(line)) {
      close();
      if (!hunk || hunk.lines.length > 0) hunks.push((hunk = { lines: [], anchors: [] }));
      if (line.trimEnd() !== "@@") hunk.anchors.push(line.slice(3).trimEnd());
    } else if (hunk?.atEnd) {
      throw malformed(lines, at, 'follows "*** End of File".\nStart a new hunk with "@@".');
    } else if (hunk && line.trimEnd() === "*** End of File") {
      close();
      hunk.atEnd = true;
    } else if (/^[ +-]/.test(line)) {
      if (!hunk) hunks.push((hunk = { lines: [], anchors: [] }));
      for (; blanks > 0; blanks--) hunk.lines.push(" ");
      hunk.lines.push(line);
    } else {
      throw malformed(lines, at, 'is in a hunk.\nStart each of its lines with " ", "-" or "+".');
    }
  }
  close();
  if (hunk?.lines.length === 0)
    throw malformed(lines, end - 1, 'ends an empty hunk.\nAdd lines, or drop its "@@".');
  return hunks;
}
