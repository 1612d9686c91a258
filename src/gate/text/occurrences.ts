import { cutsCharacter } from "./characters.ts";
import type { TextFile } from "./splice.ts";

export interface Occurrence {
  start: number;
  end: number;
  /** From 1. */
  line: number;
  /** That of the line on which it ends, or of the line before if that has none. */
  ending: string;
}

interface Search {
  /** The units to find. */
  wanted: string;
  /** Whether LF in `wanted` also stands for CRLF. */
  anyEnding: boolean;
  overlapping: boolean;
  most: number;
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

export function occurrencesIn(file: TextFile, search: Search): Occurrence[] {
  const { wanted, overlapping, most } = search;
  const searched = search.anyEnding ? withLf(file.units) : file.units;
  const cuts = cutsCharacter(file.bytes, file.encoding);
  const startAt = cursor(file.units, searched);
  const endAt = cursor(file.units, searched);
  const found: Occurrence[] = [];
  let at = searched.indexOf(wanted);
  while (at !== -1 && found.length < most) {
    const { offset: start, line } = startAt(at);
    const { offset: end, ending } = endAt(at + wanted.length);
    const whole = !cuts({ start, end });
    if (whole) found.push({ start, end, line, ending });
    at = searched.indexOf(wanted, at + (whole && !overlapping ? wanted.length : 1));
  }
  return found;
}

/** Maps offsets in `searched`, which may lack the CR of each CRLF, back to `units`. They must not decrease. */
function cursor(
  units: string,
  searched: string,
): (at: number) => { offset: number; line: number; ending: string } {
  let line = 1;
  let dropped = 0;
  let crlf = false;
  let next = searched.indexOf("\n");
  return (at) => {
    while (next !== -1) {
      crlf = units[next + dropped] === "\r";
      if (next >= at) break;
      if (crlf) dropped++;
      line++;
      next = searched.indexOf("\n", next + 1);
    }
    return { offset: at + dropped, line, ending: crlf ? "\r\n" : "\n" };
  };
}
