// What both patch formats are read into.
import { Failure } from "../../wire/result.ts";

const QUOTED_LINES = 20;
const QUOTED_CHARS = 200;

export interface Hunk {
  /** Each starts with " ", "-" or "+", and ends in CR if the patch says so. */
  lines: string[];
  /** Where the patch says that the old lines start, from 0. */
  stated?: number | undefined;
  /** Lines that come before the hunk, in order. */
  anchors: string[];
  /** The old lines are the file's last. */
  atEnd?: boolean;
  /** The last added line has no line ending. */
  unterminated?: boolean;
}

/** The part of a patch that is about one file. */
export interface Section {
  from: string | undefined;
  to: string | undefined;
  executable?: boolean | undefined;
  /** Undefined if the patch says nothing about the content. */
  hunks: Hunk[] | undefined;
}

/** The lines that a hunk expects to find, without endings. */
export function oldLinesOf(hunk: Hunk): string[] {
  return hunk.lines.filter((line) => line[0] !== "+").map((line) => line.slice(1).replace(/\r$/, ""));
}

/** Text around a patch is skipped, but never a line that may be meant as a part of it. */
export function looksLikePatch(line: string): boolean {
  return /^(?:[-+]|\s*@@|\s*\*\*\* |\s*diff --git |(?:rename|copy) (?:from|to) |(?:old|new|new file|deleted file) mode |Binary files |Only in |Submodule )/.test(
    line,
  );
}

export function malformed(lines: string[], index: number, problem: string): Failure {
  const line = JSON.stringify(clip(lines[index] ?? ""));
  return new Failure("invalid_input", `Line ${index + 1} of the patch, ${line}, ${problem}`);
}

export function misfit(path: string, index: number, problem: string, expected: string[]): Failure {
  const quoted = expected.slice(0, QUOTED_LINES).map((line) => `  ${clip(line)}`);
  if (expected.length > QUOTED_LINES) quoted.push(`  (and ${expected.length - QUOTED_LINES} more lines)`);
  const lines = [`Hunk ${index + 1} does not fit ${path}: ${problem}`, ...quoted];
  return new Failure("conflict", `${lines.join("\n")}\nRead the file again and send a corrected patch.`);
}

function clip(line: string): string {
  return line.length > QUOTED_CHARS ? `${line.slice(0, QUOTED_CHARS).toWellFormed()}…` : line;
}
