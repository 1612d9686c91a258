import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 10;

/** Runs pieces of work one after another, whether or not they fail. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  take<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#last.then(work);
    this.#last = done.catch(() => {});
    return done;
  }
}

/** Runs long work in slices, and lets the host answer others between them. `around` wraps each slice. */
export async function inSlices(
  steps: Iterator<unknown>,
  around: (slice: () => boolean) => boolean = (slice) => slice(),
): Promise<void> {
  const slice = (): boolean => {
    const end = performance.now() + SLICE_MS;
    while (!steps.next().done) if (performance.now() > end) return false;
    return true;
  };
  while (!around(slice)) await nextTurn();
}
