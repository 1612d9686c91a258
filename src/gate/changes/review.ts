// What the owner sees of changes.
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Params } from "../../wire/api.ts";
import type { ChangeEvent, ChangeView, Paths, StorageView } from "../../wire/changes.ts";
import { Failure, tried } from "../../wire/result.ts";
import { realEntry, realPath } from "../files/resolve.ts";
import type { Delta } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { placeIn } from "../projects.ts";
import { storedBytes } from "./blobs.ts";
import { catchUp } from "./catch-up.ts";
import { checkpointsOf } from "./checkpoints.ts";
import { diffsOf, pathChanges } from "./describe.ts";
import { type Change, overall } from "./history.ts";
import { tellingOf } from "./stage.ts";
import { deltasAt } from "./undo.ts";

export type Emit = (event: ChangeEvent) => Promise<void> | void;

const PIECE_CHARS = 1 << 20;

/** Outside every project, those of all of them. */
export async function listChanges(
  gate: Gate,
  { agent, limit, ...where }: Params<"change.list">,
): Promise<ChangeView[]> {
  const project = projectAt(gate, where);
  await catchUpWithCommands(gate);
  const views: ChangeView[] = [];
  for (const change of gate.recorder.history.list(project, agent, limit)) {
    views.push(viewChange(gate, change, gate.recorder.history.deltasOf(change.id)));
    await nextTurn();
  }
  return views;
}

export async function showDiff(
  gate: Gate,
  { id, paths, cwd, names }: Params<"change.diff">,
  emit: Emit,
): Promise<ChangeView> {
  await catchUpWithCommands(gate);
  const change = findChange(gate, id);
  const { scope, workspace } = gate.projects.enter(change);
  const deltas = deltasAt(gate.recorder.history.deltasOf(id), scope, pathsFrom(scope.root, cwd, paths));
  if (!names)
    await emitDiffs(diffsOf(tellingOf(gate, scope, await workspace.tree().fresh()), overall(deltas)), emit);
  return viewChange(gate, change, deltas, Infinity);
}

export async function emitDiffs(diffs: Iterable<string>, emit: Emit): Promise<void> {
  for (const diff of diffs) {
    // Whole lines, unless one is longer than a piece.
    for (const [piece] of diff.matchAll(
      new RegExp(String.raw`[^]{1,${PIECE_CHARS}}\n|[^]{1,${PIECE_CHARS}}`, "g"),
    ))
      await emit({ diff: piece });
    await nextTurn();
  }
}

export function storageOf({ database, recorder }: Gate): StorageView {
  return {
    changes: recorder.history.count(),
    checkpoints: checkpointsOf(database, undefined).length,
    bytes: storedBytes(database),
    snapshots: [...recorder.scanning].map(({ tree, progress = 0 }) => ({
      path: tree.root,
      percent: progress,
    })),
  };
}

export function findChange(gate: Gate, id: string): Change {
  const change = gate.recorder.history.get(id);
  if (change) return change;
  const cause = gate.calls.get(id)
    ? `The call ${id} changed no file that is still recorded`
    : `There is no change ${id}`;
  throw new Failure("not_found", `${cause}.\nSee: interlock changes`);
}

export function projectAt(
  gate: Gate,
  where: { project?: string | undefined; cwd: string },
): string | undefined {
  gate.policy.current();
  return where.project === undefined ? tried(() => gate.projects.find(where)) : gate.projects.find(where);
}

/** A path is relative to where the owner stands, if that is in the project. A link is meant itself. */
export function pathsFrom(root: string, cwd: string, paths: readonly string[]): string[] {
  const base = isWithin(root, realPath(cwd)) ? cwd : root;
  return paths.map((path) => realEntry(resolve(base, path)));
}

export function pathsOf(root: string, deltas: readonly Delta[], most: number = LIMITS.listEntries): Paths {
  const all = pathChanges(root, deltas);
  const files = all.slice(0, Math.min(most, LIMITS.changePaths));
  return {
    paths: files.flatMap(({ path, from }) => (from === undefined ? [path] : [from, path])),
    files,
    count: all.length,
  };
}

function viewChange(gate: Gate, change: Change, deltas: readonly Delta[], most?: number): ChangeView {
  const { id, project, agent, tool, summary, at, overlapped, services } =
    gate.recorder.open(change.id) ?? change;
  // Once its project is gone, no path lies in it.
  const root = tried(() => placeIn(gate.policy.current(), project).path) ?? "/dev/null";
  const running = gate.recorder.open(id) !== undefined;
  return {
    id,
    project,
    agent,
    tool,
    summary,
    at: new Date(at).toISOString(),
    running,
    overlapped,
    services,
    ...pathsOf(root, overall(deltas), most),
  };
}

/** What running commands have done so far is recorded only when somebody asks. */
async function catchUpWithCommands(gate: Gate): Promise<void> {
  for (const work of new Map(gate.recorder.works.values().map((each) => [each.project, each])).values()) {
    const footing = tried(() => gate.projects.enter(work));
    if (footing) await catchUp(gate, footing);
  }
}
