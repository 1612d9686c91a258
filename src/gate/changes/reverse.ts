// Works out what takes deltas back, given all that has happened since. It changes nothing.
import { basename } from "node:path";
import type { Database } from "../../base/database.ts";
import type { Scope } from "../../policy/scope.ts";
import { statOf } from "../files/resolve.ts";
import {
  type Delta,
  fileState,
  isFile,
  isFolder,
  isKept,
  kindOf,
  sameContent,
  type State,
  unkeptState,
} from "../files/state.ts";
import { inObjectStore, isIncidental, isObject, isRef, repositoryOf } from "../git/state.ts";
import { merge } from "../text/merge.ts";
import { alike } from "./alike.ts";
import { bytesOf } from "./blobs.ts";
import { fit, type Fitted, Wishes } from "./fit.ts";
import { joined, overall } from "./history.ts";

export interface Reversal extends Fitted {
  /** Paths that are left as they are, because their earlier state is not known. */
  uncovered: string[];
  /** Files in which newer work was kept. */
  merged: string[];
}

type Outcome = { state: State | undefined; merged?: boolean } | "uncovered" | "conflict";

/** Newer work on the paths of `undone` is kept, or is a conflict. The paths of `restored` lose it. */
export function reverse(
  database: Database,
  scope: Scope,
  undone: readonly Delta[],
  restored: readonly Delta[] = [],
): Reversal {
  const wishes = new Wishes(database);
  const lists = { uncovered: new Set<string>(), conflict: new Set<string>(), merged: new Set<string>() };
  const made = overall([...undone, ...restored]).filter(
    ({ path, before }) => !before && basename(path) === ".git",
  );
  const madeRepositories = new Set<string | undefined>(made.map(({ path }) => path));

  function take(delta: Delta, outcomeOf: typeof undoing): void {
    const { path, before, after } = delta;
    if (lists.conflict.has(path)) return;
    const now = wishes.get(path);
    // Later commits may need any object, so one is put back and never taken away.
    if (
      inObjectStore(path) &&
      !madeRepositories.has(repositoryOf(path)) &&
      (!before || (now && !isObject(path)))
    )
      return;
    const outcome = isKept(before ?? after) ? outcomeOf(database, delta, now) : "uncovered";
    if (typeof outcome === "string") lists[outcome].add(path);
    else {
      wishes.wanted.set(path, outcome.state);
      if (outcome.merged) lists.merged.add(path);
    }
  }
  for (const delta of joined(undone).toReversed()) take(delta, undoing);
  for (const delta of overall(restored)) take(delta, restoring);

  const fitted = fit(scope, wishes);
  return {
    ...fitted,
    conflicts: [...new Set([...lists.conflict, ...fitted.conflicts])],
    uncovered: [...lists.uncovered],
    merged: [...lists.merged],
  };
}

/** What could not be kept is not replaced, so that a restore can always be undone. */
function restoring(_: Database, { before }: Delta, now: State | undefined): Outcome {
  return isKept(now) ? { state: before } : "uncovered";
}

function undoing(database: Database, { path, before, after }: Delta, now: State | undefined): Outcome {
  // A mode that was set since stays.
  const withMode = (state: State | undefined): State | undefined =>
    state && now && kindOf(now) === kindOf(state) && now.mode !== after?.mode
      ? { ...state, mode: now.mode }
      : state;
  const stats = isKept(after) ? undefined : statOf(path);
  if (alike(database, path, stats ? unkeptState(stats) : now, after) || (isFolder(now) && isFolder(after)))
    return { state: withMode(before) };
  // A ref with no file of its own may have been packed, and so be anything.
  const undoneAlready = alike(database, path, now, before) && (now !== undefined || !isRef(path));
  if (undoneAlready || isIncidental(path)) return { state: now };
  if (before && sameContent(before, after)) {
    return { state: now && kindOf(now) === kindOf(before) ? withMode({ ...now, mode: before.mode }) : now };
  }
  if (!before || !after || !now || ![before, after, now].every((state) => isFile(state) && isKept(state)))
    return "conflict";
  const bytes = merge(bytesOf(database, after), bytesOf(database, before), bytesOf(database, now));
  return bytes ? { state: withMode(fileState(bytes, before.mode)), merged: true } : "conflict";
}
