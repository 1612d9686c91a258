import { oldLinesOf, type Hunk } from "./hunk.ts";

/** Two lines are alike if this makes them equal. */
type Likeness = (line: string) => string;

const exact: Likeness = (line) => line;
const loosest: Likeness = (line) =>
  line
    .trim()
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g, " ");

/** Strictest first. Lines that are alike in any of these ways are alike in the loosest. */
export const STRICT: Likeness[] = [exact, (line) => line.trimEnd()];
export const LENIENT: Likeness[] = [...STRICT, (line) => line.trim(), loosest];

/** Where the wanted lines start: not before `from`, as alike as can be, and then as close to `near`. */
export type Seek = (
  wanted: string[],
  where: { from: number; near?: number; atEnd?: boolean | undefined },
) => number | undefined;

/** Finds the old lines and the anchors of these hunks, and no others. */
export function seekerOf(lines: string[], hunks: Hunk[], likenesses: Likeness[]): Seek {
  let index: Map<string, number[]> | undefined;
  return (wanted, { from, near = from, atEnd }) => {
    const last = lines.length - wanted.length;
    const fits = (at: number, like: Likeness): boolean =>
      at >= from && at <= last && wanted.every((line, i) => like(line) === like(lines[at + i] ?? ""));
    if (atEnd) return likenesses.some((like) => fits(last, like)) ? last : undefined;
    if (fits(near, exact)) return near;
    if (wanted.length === 0) return undefined;

    // Only the places of the rarest wanted line are tried, so many hunks do not mean many passes.
    const known = (index ??= indexOf(lines, hunks));
    const { places, offset } = wanted
      .map((line, i) => ({ places: known.get(loosest(line)) ?? [], offset: i }))
      .reduce((rarest, each) => (each.places.length < rarest.places.length ? each : rarest));
    for (const like of likenesses) {
      for (const place of outwards(places, Math.max(near, from) + offset, from + offset)) {
        if (fits(place - offset, like)) return place - offset;
      }
    }
    return undefined;
  };
}

function indexOf(lines: string[], hunks: Hunk[]): Map<string, number[]> {
  const wanted = hunks.flatMap((hunk) => [...hunk.anchors, ...oldLinesOf(hunk)]);
  const index = new Map(wanted.map((line): [string, number[]] => [loosest(line), []]));
  lines.forEach((line, at) => index.get(loosest(line))?.push(at));
  return index;
}

/** The sorted numbers that are at least `least`, those nearest to `middle` first. */
function* outwards(sorted: number[], middle: number, least: number): Generator<number> {
  let right = 0;
  for (let end = sorted.length; right < end;) {
    const half = (right + end) >>> 1;
    if ((sorted[half] ?? middle) < middle) right = half + 1;
    else end = half;
  }
  for (let left = right - 1; ;) {
    const below = sorted[left] ?? -1;
    const above = sorted[right] ?? Infinity;
    if (below >= least && middle - below < above - middle) {
      left--;
      yield below;
    } else if (above === Infinity) {
      return;
    } else {
      right++;
      yield above;
    }
  }
}
