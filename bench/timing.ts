/** Does one round, checks its result and returns the milliseconds that the work alone took. */
export type Side = () => Promise<number>;

const WARM_UP_SHARE = 0.2;
const FEWEST_ROUNDS = 3;
/** The warm-up and the rounds are each cut short after this long, so that a huge project still ends. */
const WARM_UP_MS = 2000;
const ROUNDS_MS = 10_000;

export async function time<T>(work: () => T | Promise<T>, check: (result: T) => unknown): Promise<number> {
  const start = performance.now();
  const result = await work();
  const took = performance.now() - start;
  await check(result);
  return took;
}

/** Each side's median. The sides take turns, and the order flips each round, so noise falls on all alike. */
export async function medians(rounds: number, ...sides: Side[]): Promise<number[]> {
  let round = 0;
  async function play(fewest: number, most: number, ms: number): Promise<number[][]> {
    const players = sides.map((side) => ({ side, times: new Array<number>() }));
    const deadline = performance.now() + ms;
    for (let done = 0; done < fewest || (done < most && performance.now() < deadline); done++, round++) {
      for (const { side, times } of round % 2 ? players.toReversed() : players) times.push(await side());
    }
    return players.map(({ times }) => times);
  }
  await play(1, rounds * WARM_UP_SHARE, WARM_UP_MS);
  return (await play(FEWEST_ROUNDS, rounds, ROUNDS_MS)).map(median);
}

/** For work too long to repeat by the clock: each side's results, after one round that is not counted. */
export async function inTurns<T>(rounds: number, ...sides: (() => Promise<T>)[]): Promise<T[][]> {
  const players = sides.map((side) => ({ side, results: new Array<T>() }));
  for (let round = 0; round <= rounds; round++) {
    for (const { side, results } of round % 2 ? players.toReversed() : players) results.push(await side());
  }
  return players.map(({ results }) => results.slice(1));
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}
