// Works out what takes deltas back, given all that has happened since. It changes nothing.
import type { Database } from "../../base/database.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Scope } from "../../policy/scope.ts";
import { statOf } from "../files/resolve.ts";
import {
  type Delta,
  fileState,
  isFolder,
  isKept,
  kindOf,
  sameContent,
  type State,
  unkeptState,
} from "../files/state.ts";
import { packedRefOf, packedRefsOf } from "../git/packed-refs.ts";
import { gitFolderAround, inObjectStore, isIncidental, isObject } from "../git/state.ts";
import { merge } from "../text/merge.ts";
import { alike } from "./alike.ts";
import { fileBytesOf } from "./blobs.ts";
import { fit, type Fitted, Wishes } from "./fit.ts";
import { joined, overall } from "./history.ts";
import { Strays } from "./strays.ts";

export interface Reversal extends Fitted {
  /** Paths that are not taken back, because their earlier state is not known or their present one could not be kept. */
  uncovered: string[];
  /** Paths that stay, because they came from such a place. */
  strays: string[];
  /** Files in which newer work was kept. */
  merged: string[];
}

export interface Span {
  /** Newer work on these paths is kept, or is a conflict. */
  undone?: readonly Delta[];
  /** These paths lose it. */
  restored?: readonly Delta[];
  /** A time before the first of them. */
  from: number;
}

type Outcome = { state: State | undefined; merged?: boolean } | "uncovered" | "conflict";

export function reverse(
  database: Database,
  scope: Scope,
  { undone = [], restored = [], from }: Span,
): Reversal {
  const wishes = new Wishes(database);
  const lists = {
    uncovered: new Set<string>(),
    conflict: new Set<string>(),
    merged: new Set<string>(),
    strays: new Set<string>(),
  };
  const all = new Map(overall([...undone, ...restored]).map((delta) => [delta.path, delta]));
  const strays = new Strays([...all.values()], from);
  const deadline = performance.now() + LIMITS.mergeMs;
  const read = (state: State | undefined): Buffer | undefined => fileBytesOf(database, state);

  /** Later commits may need any object, so one is put back and never taken away, unless its repository goes too. */
  function staysInGit({ path, before }: Delta, now: State | undefined): boolean {
    if (!inObjectStore(path)) return false;
    const repository = all.get(gitFolderAround(path));
    return (
      (!repository || repository.before !== undefined) && (!before || (now !== undefined && !isObject(path)))
    );
  }

  /** A ref with no file of its own may have been packed since. */
  function asPacked(path: string): State | undefined {
    const file = packedRefsOf(path);
    if (!file || packedRefOf(read(all.get(file)?.after), path)) return undefined;
    const line = packedRefOf(read(wishes.found(file)), path);
    return line && fileState(line);
  }

  function take(delta: Delta, outcomeOf: (now: State | undefined) => Outcome): void {
    const { path, before, after } = delta;
    const now = wishes.get(path);
    if (lists.conflict.has(path) || staysInGit(delta, now)) return;
    const outcome = isKept(before ?? after) && isKept(now) ? outcomeOf(now) : "uncovered";
    if (typeof outcome === "string") return void lists[outcome].add(path);
    const origin = now && !sameContent(now, outcome.state) ? strays.originOf(delta, now) : undefined;
    if (origin === "unknown" || (origin && wishes.get(origin.path))) return void lists.strays.add(path);
    if (origin) wishes.wanted.set(origin.path, now);
    wishes.wanted.set(path, outcome.state);
    if (outcome.merged) lists.merged.add(path);
  }

  function undoing({ path, before, after }: Delta, found: State | undefined): Outcome {
    const packed = found ? undefined : asPacked(path);
    const now = found ?? packed;
    if (packed && !before) return "conflict";
    // A mode that was set since stays.
    const withMode = (state: State | undefined): State | undefined =>
      state && now && kindOf(now) === kindOf(state) && now.mode !== after?.mode
        ? { ...state, mode: now.mode }
        : state;
    const stats = isKept(after) ? undefined : statOf(path);
    if (alike(database, path, stats ? unkeptState(stats) : now, after) || (isFolder(now) && isFolder(after)))
      return { state: withMode(before) };
    if (alike(database, path, now, before) || isIncidental(path)) return { state: found };
    if (before && sameContent(before, after))
      return {
        state: now && kindOf(now) === kindOf(before) ? withMode({ ...now, mode: before.mode }) : found,
      };
    const [base, ours, theirs] = [after, before, now].map(read);
    const bytes = base && ours && theirs && merge(base, ours, theirs, deadline - performance.now());
    return bytes ? { state: withMode(fileState(bytes, before?.mode)), merged: true } : "conflict";
  }

  for (const delta of joined(undone).toReversed()) take(delta, (now) => undoing(delta, now));
  for (const delta of overall(restored)) take(delta, () => ({ state: delta.before }));

  const fitted = fit(scope, wishes);
  return {
    ...fitted,
    conflicts: [...new Set([...lists.conflict, ...fitted.conflicts])],
    uncovered: [...lists.uncovered].filter((path) => !wishes.wanted.has(path)),
    strays: [...lists.strays],
    merged: [...lists.merged],
  };
}
