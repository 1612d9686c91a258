// What was moved out of a place that undo does not cover looks new, and is the only copy.
import { statOf } from "../files/resolve.ts";
import { contentKey, type Delta, isFile, isKept, type State, unkeptState } from "../files/state.ts";
import { TICK_MS } from "./recorder.ts";

export class Strays {
  readonly #from: number;
  /** The uncovered paths that have changed, by their marks. A move keeps a file's mark. */
  readonly #lost = new Map<string, Delta>();
  /** What the undo will bring back anyway. */
  readonly #returning = new Set<string>();

  /** `from` is a time before the first of the deltas. */
  constructor(deltas: readonly Delta[], from: number) {
    this.#from = from;
    for (const delta of deltas) {
      const { before } = delta;
      if (before && isKept(before)) this.#returning.add(contentKey(before));
      else if (before) this.#lost.set(before.content, delta);
    }
  }

  /** Where the thing at a delta's path came from, if that is not covered. It is `unknown` for a part of a folder. */
  originOf({ path, before }: Delta, now: State): Delta | "unknown" | undefined {
    const stats = this.#lost.size > 0 ? statOf(path) : undefined;
    if (!stats) return undefined;
    const origin = isFile(now) ? this.#lost.get(unkeptState(stats).content) : undefined;
    if (origin && origin.path !== path) return origin;
    const older = stats.birthtimeMs < this.#from - TICK_MS;
    return !before && older && !this.#returning.has(contentKey(now)) ? "unknown" : undefined;
  }
}
