// The table that the benchmark prints.
export interface Row {
  what: string;
  ours: string;
  beside?: string;
  figure?: string;
  target?: { text: string; met: boolean };
}

export const HEADING = columns("", "Interlock", "beside", "", "target", "");

export function line({ what, ours, beside = "", figure = "", target }: Row): string {
  const verdict = target ? (target.met ? "met" : "MISSED") : "";
  return columns(what, ours, beside, figure, target?.text ?? "", verdict);
}

export function paired(what: string, peer: string, [ours = NaN, theirs = NaN]: number[]): Row {
  return {
    what,
    ours: milliseconds(ours),
    beside: `${milliseconds(theirs)} ${peer}`,
    figure: `${(ours / theirs).toFixed(3)}x`,
  };
}

/** Our time over the peer's must be at most `most`. */
export function ratio(what: string, peer: string, most: number, [ours = NaN, theirs = NaN]: number[]): Row {
  return {
    ...paired(what, peer, [ours, theirs]),
    target: { text: `<= ${most}x`, met: ours / theirs <= most },
  };
}

/** Our time must exceed the peer's by less than `most` milliseconds. */
export function added(what: string, peer: string, most: number, [ours = NaN, theirs = NaN]: number[]): Row {
  return {
    ...paired(what, peer, [ours, theirs]),
    figure: `${ours < theirs ? "-" : "+"}${milliseconds(Math.abs(ours - theirs))}`,
    target: { text: `< +${most} ms`, met: ours - theirs < most },
  };
}

/** In megabytes a second, of which ours must be at least `least`. */
export function rate(what: string, peer: string, least: number, [ours = NaN, theirs = NaN]: number[]): Row {
  return {
    what,
    ours: `${ours.toFixed(0)} MB/s`,
    beside: `${theirs.toFixed(0)} MB/s ${peer}`,
    figure: `${(ours / theirs).toFixed(3)}x`,
    target: { text: `>= ${least} MB/s`, met: ours >= least },
  };
}

/** How many of `all` we stop. That must be at most `most` of the peer's count, or with no peer of all. */
export function share(what: string, ours: number, all: number, most: number, theirs?: number): Row {
  const percent = (count: number): string => `${((100 * count) / all).toFixed(1)}%`;
  return {
    what,
    ours: percent(ours),
    beside: theirs === undefined ? `${ours} of ${all}` : `${percent(theirs)} OpenClaw, of ${all}`,
    figure: `${(ours / (theirs ?? all)).toFixed(3)}x`,
    target: { text: `<= ${most.toFixed(2)}x`, met: ours <= most * (theirs ?? all) },
  };
}

export function alone(what: string, [ours = NaN]: number[]): Row {
  return { what, ours: milliseconds(ours) };
}

export function under(what: string, size: number, bound: number, unit: string): Row {
  return {
    what,
    ours: `${size.toFixed(1)} ${unit}`,
    target: { text: `< ${bound} ${unit}`, met: size < bound },
  };
}

function milliseconds(ms: number): string {
  return `${ms.toFixed(ms < 0.5 ? 3 : ms < 10 ? 2 : ms < 100 ? 1 : 0)} ms`;
}

function columns(...cells: string[]): string {
  const widths = [34, 11, 28, 11, 13];
  const padded = cells.map((cell, index) => cell.padEnd(widths[index] ?? 0));
  return padded.join("").trimEnd();
}
