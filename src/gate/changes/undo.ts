// Plans an undo or a restore. Nothing here changes a file.
import { dirname } from "node:path";
import { nameInRepository } from "../../policy/git-paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { Failure, withNotes } from "../../wire/result.ts";
import type { Delta } from "../files/state.ts";
import { withAncestors } from "../files/tree.ts";
import type { Gate } from "../gate.ts";
import { ofOtherCheckouts } from "../git/checkouts.ts";
import { repositoryOf } from "../git/state.ts";
import { named, pathChanges, someOf, told } from "./describe.ts";
import { type Change, type Logged, overall } from "./history.ts";
import { type Reversal, reverse } from "./reverse.ts";
import type { Edits } from "./transact.ts";

export interface Undoing extends Edits {
  notes: string[];
}

/** A position in a project's history. */
export interface Point {
  project: string;
  seq: number;
  at: number;
}

/** With `paths`, only what it did at or under them. */
export function planUndo(
  gate: Gate,
  scope: Scope,
  { id, at }: Change,
  paths: readonly string[] = [],
): Undoing {
  if (gate.recorder.open(id))
    throw new Failure("conflict", `${id} is still running.\nStop it, and then undo it.`);
  const all = gate.recorder.history.deltasOf(id);
  const { deltas, notes }: { deltas: Delta[]; notes: string[] } =
    paths.length > 0 ? { deltas: deltasAt(all, scope, paths), notes: [] } : callsOwn(gate, scope, all);
  notes.push(...servicesLeft(gate, all));
  return planned(scope, `Undid ${id}`, reverse(gate.database, scope, { undone: deltas, from: at }), notes);
}

/** Takes back what the project's calls did after a point, and keeps what the owner did. */
export function planUndoSince(gate: Gate, scope: Scope, { project, seq, at }: Point): Undoing {
  const { history } = gate.recorder;
  const { deltas, notes } = callsOwn(gate, scope, history.since(seq, project, []));
  notes.push(...servicesLeft(gate, deltas));
  const oldest = history.prunedBefore();
  if (at < oldest) notes.push(`What was changed before ${new Date(oldest).toISOString()} is no longer kept.`);
  return planned(scope, "Undid", reverse(gate.database, scope, { undone: deltas, from: at }), notes);
}

/**
 * Gives the project's files the state that they had at a point, whoever has changed them since. Of git's
 * state and of other places, it takes back only what the project's calls did, and only where that is all.
 */
export function planRestore(gate: Gate, scope: Scope, { project, seq, at }: Point): Undoing {
  const placeOf = (path: string): string | undefined => {
    const name = nameInRepository(scope, path);
    return repositoryOf(`${name}/`) ?? (isWithin(scope.root, name) ? undefined : name);
  };
  const { files = [], others = [] } = Object.groupBy(
    gate.recorder.history.since(seq, project, [scope.root]),
    ({ path }) => (placeOf(path) === undefined ? "files" : "others"),
  );
  const { deltas, notes } = callsOwn(
    gate,
    scope,
    others.filter((delta) => delta.project === project),
  );
  notes.push(...servicesLeft(gate, [...files, ...deltas]));
  const restore = (undone: Delta[]): Reversal =>
    reverse(gate.database, scope, { undone, restored: files, from: at });
  const first = restore(deltas);
  const busy = new Set(first.conflicts.flatMap((path) => placeOf(path) ?? []));
  if (busy.size === 0) return planned(scope, "Restored", first, notes);
  notes.push(`Left as it is, because it holds newer work: ${named(scope.root, [...busy])}.`);
  return planned(
    scope,
    "Restored",
    restore(deltas.filter(({ path }) => !busy.has(placeOf(path) ?? ""))),
    notes,
  );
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

/**
 * Leaves out what is likelier to be somebody else's work: that of commands which are still running, and
 * what git did in another checkout meanwhile.
 */
function callsOwn({ recorder }: Gate, scope: Scope, all: Logged[]): { deltas: Logged[]; notes: string[] } {
  const isOthers = ofOtherCheckouts(
    scope,
    all.map(({ path }) => path),
  );
  const open = recorder.openIds();
  const {
    running = [],
    elsewhere = [],
    own = [],
  } = Object.groupBy(all, ({ change, tool, path }) =>
    open.has(change) ? "running" : tool === "run" && isOthers(path) ? "elsewhere" : "own",
  );
  const ids = [...new Set(running.map(({ change }) => change))];
  const notes = [
    ...(ids.length > 0 ? [`What ${ids.join(", ")} did is left out, because it is still running.`] : []),
    ...(elsewhere.length > 0
      ? [
          "Another checkout's branch and index are left as they are. To take them back too, name .git as a path.",
        ]
      : []),
  ];
  return { deltas: own, notes };
}

function servicesLeft({ recorder }: Gate, deltas: Logged[]): string[] {
  const ids = new Set(deltas.flatMap(({ change }) => change ?? []));
  const services = new Set([...ids].flatMap((id) => recorder.history.get(id)?.services ?? []));
  return services.size > 0 ? [`Undo does not cover what was done at ${someOf([...services])}.`] : [];
}

function planned({ root }: Scope, done: string, reversal: Reversal, more: string[]): Undoing {
  const { changes, conflicts, merged, uncovered, strays, staying } = reversal;
  if (conflicts.length > 0) {
    throw new Failure(
      "conflict",
      `Newer work would be lost in ${named(root, conflicts)}.\nUndo the newer changes first, or leave those files out.`,
    );
  }
  const list = (what: string, paths: string[]): string[] =>
    paths.length > 0 ? [`${what}: ${named(root, paths)}.`] : [];
  const outer = withAncestors([...staying, ...strays].map((path) => dirname(path)));
  const notes = [
    ...list("Newer work was kept in", merged),
    ...list("Not taken back, because undo does not cover it", uncovered),
    ...list("Kept, because it may have been moved from there", strays),
    ...list(
      "Kept, because other files are in it",
      staying.filter((path) => !outer.has(path)),
    ),
    ...more,
  ];
  const names = pathChanges(root, changes).map(({ path, detail }) => (detail ? `${path} (${detail})` : path));
  const text = names.length > 0 ? `${done}: ${named(root, names)}.` : "There is nothing to take back.";
  return { changes, notes, text: withNotes(text, notes) };
}
