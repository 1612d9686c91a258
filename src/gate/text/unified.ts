// Reads unified diffs. The `diff` library refuses the wrong counts that models write and skips lines that it
// does not know, so hunks are read here, and it reads only the headers.
import { readHeader, startsHeader } from "./header.ts";
import { looksLikePatch, malformed, type Hunk, type Section } from "./hunk.ts";

const RANGES = /^@@+ *-(\d+)(?:,(\d+))? +\+\d+(?:,(\d+))?/;
const COMMIT = /^(?:From|commit) [0-9a-f]{7,}/;
const FENCE = /^(?:```|~~~)/;
const BETWEEN_FILES = /^(?:\s*$|diff |Index: |={10,})/;
/** Git's index line for the deletion of an empty file, in SHA-1 and in SHA-256. */
const DELETES_EMPTY = /^index (?:e69de29|473a0f4)\w*\.\.0+$/;

export function readUnified(lines: string[]): Section[] {
  const sections: Section[] = [];
  // After a hunk any unknown line is an error: it may be context that has lost its space.
  let within: "prose" | "commit message" | "diff" = "prose";
  for (let at = 0; at < lines.length;) {
    const line = lines[at] ?? "";
    if (startsHeader(lines, at)) {
      const { section, end } = readSection(lines, at);
      sections.push(section);
      within = "diff";
      at = end;
      continue;
    }
    if (COMMIT.test(line)) within = "commit message";
    else if (FENCE.test(line) || line === "-- ") within = within === "diff" ? "prose" : within;
    else if (within === "diff" && !BETWEEN_FILES.test(line)) {
      throw malformed(lines, at, 'belongs to no hunk.\nStart each line of a hunk with " ", "-" or "+".');
    } else if (within === "prose" ? looksLikePatch(line) : line.startsWith("@@")) {
      const forms = 'with "--- a/PATH" and "+++ b/PATH", or the whole patch with "*** Begin Patch"';
      throw malformed(lines, at, `belongs to no file.\nStart each file ${forms}.`);
    }
    at++;
  }
  return sections;
}

function readSection(lines: string[], start: number): { section: Section; end: number } {
  const { end: body, ...file } = readHeader(lines, start);
  const hunks: Hunk[] = [];
  let end = body;
  while (lines[end] === "") end++;
  while (lines[end]?.startsWith("@@")) {
    const read = readHunk(lines, end);
    hunks.push(read.hunk);
    end = read.end;
  }
  if (hunks.length === 0 && file.from === file.to && file.executable === undefined) {
    throw malformed(lines, start, 'starts a file that has no hunks.\nAdd one that starts with "@@".');
  }
  const statesContent = hunks.length > 0 || lines.slice(start, body).some((line) => DELETES_EMPTY.test(line));
  return { section: { ...file, hunks: statesContent ? hunks : undefined }, end };
}

/** A hunk runs as far as its lines do. Its counts only settle lines that can be read in two ways. */
function readHunk(lines: string[], start: number): { hunk: Hunk; end: number } {
  if (lines[start]?.startsWith("@@@")) {
    throw malformed(lines, start, "is from the diff of a merge.\nSend a diff against one parent.");
  }
  const [, first, oldCount = "1", newCount = "1"] = RANGES.exec(lines[start] ?? "") ?? [];
  const stated = first === undefined ? undefined : Math.max(0, Number(first) - (oldCount === "0" ? 0 : 1));
  const hunk: Hunk = { lines: [], anchors: [], stated };
  let oldLeft = Number(oldCount);
  let newLeft = Number(newCount);
  // Lines that are empty, or blank and beyond the counts, are context only if more of the hunk follows.
  const blanks: string[] = [];
  let end = start + 1;
  for (; end < lines.length; end++) {
    const line = lines[end] ?? "";
    if (!/^(?:[-+ \\]|$)/.test(line) || startsNextFile(lines, end, oldLeft === 1 && newLeft === 1)) break;
    const isSignature = line === "-- " && oldLeft === 0 && newLeft === 0 && /^\w/.test(lines[end + 1] ?? "");
    if (isSignature) break;
    if (line[0] === "\\") {
      if (!line.startsWith("\\ ") || blanks.length > 0 || hunk.lines.length === 0) break;
      hunk.atEnd = true;
      hunk.unterminated ||= hunk.lines.at(-1)?.[0] === "+";
      continue;
    }
    if (line[0] !== "+") oldLeft--;
    if (line[0] !== "-") newLeft--;
    if (line === "" || (oldLeft < 0 && newLeft < 0 && line.trim() === "")) {
      blanks.push(line || " ");
      continue;
    }
    if (hunk.unterminated && (line[0] !== "-" || blanks.length > 0)) {
      throw malformed(lines, end, 'follows the last line of the file.\nMove "\\ No newline" to the end.');
    }
    for (const blank of blanks.splice(0)) hunk.lines.push(blank);
    hunk.lines.push(line);
  }
  if (hunk.lines.length === 0) throw malformed(lines, start, "starts an empty hunk.\nAdd its lines.");
  return { hunk, end };
}

/** "--- x" and "+++ y" may also remove the line "-- x" and add "++ y". */
function startsNextFile(lines: string[], at: number, completesHunk: boolean): boolean {
  if (!startsHeader(lines, at)) return false;
  const [from = "", to = ""] = lines.slice(at, at + 2).map((line) => line.slice(4).split("\t")[0]);
  if (from === "/dev/null" || to === "/dev/null" || (/^"?a\//.test(from) && /^"?b\//.test(to))) return true;
  return lines[at + 2]?.startsWith("@@") === true && (from === to || !completesHunk);
}
