// Plans an undo or a restore. Nothing here changes a file.
import { nameInRepository } from "../../policy/git-paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { Failure, withNotes } from "../../wire/result.ts";
import type { Delta } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { repositoryOf } from "../git/state.ts";
import { named, pathChanges, told } from "./describe.ts";
import { type Change, type Logged, overall } from "./history.ts";
import { type Reversal, reverse } from "./reverse.ts";
import type { Edits } from "./transact.ts";

export interface Undoing extends Edits {
  notes: string[];
}

/** With `paths`, only what it did at or under them. */
export function planUndo(gate: Gate, scope: Scope, change: Change, paths: readonly string[] = []): Undoing {
  const { id } = change;
  if (gate.recorder.open(id))
    throw new Failure("conflict", `${id} is still running.\nStop it, and then undo it.`);
  const deltas = deltasAt(gate.recorder.history.deltasOf(id), scope, paths);
  return undoing(scope, `Undid ${id}`, reverse(gate.database, scope, deltas));
}

/** Takes back what the project's calls did after a point, and keeps what the owner did. */
export function planUndoSince(gate: Gate, scope: Scope, project: string, seq: number): Undoing {
  const deltas = gate.recorder.history.since(seq, project, []);
  return undoing(scope, "Undid", reverse(gate.database, scope, deltas));
}

/**
 * Gives the project's files the state that they had at a point, whoever has changed them since. Of git's
 * state and of other places, it takes back only what the project's calls did, and only where that is all.
 */
export function planRestore(gate: Gate, scope: Scope, project: string, seq: number): Undoing {
  const placeOf = (path: string): string | undefined => {
    const name = nameInRepository(scope, path);
    return repositoryOf(`${name}/`) ?? (isWithin(scope.root, name) ? undefined : name);
  };
  const { files = [], others = [] } = Object.groupBy(
    gate.recorder.history.since(seq, project, [scope.root]),
    ({ path }) => (placeOf(path) === undefined ? "files" : "others"),
  );
  const called = others.filter((delta) => delta.project === project);
  const first = reverse(gate.database, scope, called, files);
  const busy = new Set(first.conflicts.flatMap((path) => placeOf(path) ?? []));
  if (busy.size === 0) return undoing(scope, "Restored", first);
  const rest = called.filter(({ path }) => !busy.has(placeOf(path) ?? ""));
  const left = `Left as it is, because it holds newer work: ${named(scope.root, [...busy])}.`;
  return undoing(scope, "Restored", reverse(gate.database, scope, rest, files), [left]);
}

/** Naming either end of a move names both. */
export function deltasAt(deltas: Logged[], { root }: Scope, paths: readonly string[]): Delta[] {
  if (paths.length === 0) return deltas;
  const missing = paths.filter((path) => !deltas.some((delta) => isWithin(path, delta.path)));
  if (missing.length > 0)
    throw new Failure(
      "not_found",
      `That change did not touch ${named(root, missing)}.\nSee what it did with: interlock diff ID --names`,
    );
  const wanted = (path: string): boolean => paths.some((each) => isWithin(each, path));
  const ends = new Set(
    told(overall(deltas)).flatMap(({ path, from }) =>
      from && (wanted(path) || wanted(from)) ? [path, from] : [],
    ),
  );
  return deltas.filter(({ path }) => wanted(path) || ends.has(path));
}

function undoing({ root }: Scope, done: string, reversal: Reversal, more: string[] = []): Undoing {
  const { changes, conflicts, merged, uncovered, staying } = reversal;
  if (conflicts.length > 0) {
    throw new Failure(
      "conflict",
      `Newer work would be lost in ${named(root, conflicts)}.\nUndo the newer changes first, or leave those files out.`,
    );
  }
  const list = (what: string, paths: string[]): string[] =>
    paths.length > 0 ? [`${what}: ${named(root, paths)}.`] : [];
  const notes = [
    ...list("Newer work was kept in", merged),
    ...list("Left as it is, because undo does not cover it", uncovered),
    ...list(
      "Left, because other files are in it",
      staying.filter((path) => !staying.some((inner) => inner.startsWith(`${path}/`))),
    ),
    ...more,
  ];
  const paths = pathChanges(root, changes).map(({ path }) => path);
  const text = paths.length > 0 ? `${done}: ${named(root, paths)}.` : "There is nothing to take back.";
  return { changes, notes, text: withNotes(text, notes) };
}
