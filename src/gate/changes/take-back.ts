// The owner's undo, checkpoint and restore. No rule binds the owner, but each is a recorded call.
import type { Params } from "../../wire/api.ts";
import type { CheckpointView, UndoView } from "../../wire/changes.ts";
import { OWNER } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import type { Footing } from "../projects.ts";
import { type Judged, newId } from "../record/calls.ts";
import { catchUpFully, withProgress } from "./catch-up.ts";
import { addCheckpoint, findCheckpoint, viewCheckpoint } from "./checkpoints.ts";
import { diffsOf } from "./describe.ts";
import { type Emit, emitDiffs, findChange, pathsFrom, pathsOf } from "./review.ts";
import { tellingOf } from "./stage.ts";
import { transact } from "./transact.ts";
import { planRestore, planUndo, planUndoSince, type Point, type Undoing } from "./undo.ts";

interface Order {
  project: string;
  tool: "undo" | "restore";
  summary: string;
  preview: boolean;
  plan: (footing: Footing) => Undoing;
}

export function undoChange(
  gate: Gate,
  { id, paths, cwd, preview }: Params<"change.undo">,
  emit: Emit,
): Promise<UndoView> {
  const change = findChange(gate, id);
  const summary = `${[id, ...paths].join(" ")} (${change.summary})`;
  const plan: Order["plan"] = ({ scope }) => planUndo(gate, scope, change, pathsFrom(scope.root, cwd, paths));
  return carryOut(gate, { project: change.project, tool: "undo", summary, preview, plan }, emit);
}

export function undoSince(
  gate: Gate,
  { point, preview, ...where }: Params<"change.undoSince">,
  emit: Emit,
): Promise<UndoView> {
  const since = pointOf(gate, point, () => gate.projects.find(where));
  const summary = `all since ${typeof point === "number" ? new Date(point).toISOString() : point}`;
  const plan: Order["plan"] = ({ scope }) => planUndoSince(gate, scope, since);
  return carryOut(gate, { project: since.project, tool: "undo", summary, preview, plan }, emit);
}

export async function makeCheckpoint(
  gate: Gate,
  { name, ...where }: Params<"checkpoint.make">,
  emit: Emit,
): Promise<CheckpointView> {
  const project = gate.projects.find(where);
  const { scope } = await caughtUp(gate, project, emit);
  const checkpoint = {
    id: `k${newId().slice(1)}`,
    project,
    name: name ?? null,
    at: Date.now(),
    seq: gate.recorder.history.end(),
  };
  gate.database.durably(() => addCheckpoint(gate.database, scope.root, checkpoint));
  return viewCheckpoint(checkpoint);
}

export function restore(
  gate: Gate,
  { id, preview, ...where }: Params<"checkpoint.restore">,
  emit: Emit,
): Promise<UndoView> {
  const checkpoint = findCheckpoint(gate.database, id, () => gate.projects.find(where));
  if (!checkpoint)
    throw new Failure("not_found", `There is no checkpoint ${id}.\nSee: interlock checkpoint --list`);
  const { project, name } = checkpoint;
  const plan: Order["plan"] = ({ scope }) => planRestore(gate, scope, checkpoint);
  return carryOut(gate, { project, tool: "restore", summary: name ?? checkpoint.id, preview, plan }, emit);
}

export function ownersVerdict(summary: string): Judged {
  return { effect: "allow", rule: null, reason: "The owner asked for it.", summary };
}

/** A change itself comes after the point that it names. */
function pointOf(gate: Gate, point: string | number, projectHere: () => string): Point {
  const { history } = gate.recorder;
  if (typeof point === "number") return { project: projectHere(), seq: history.pointAt(point), at: point };
  const change = history.get(point);
  const found = change
    ? { ...change, seq: history.startOf(point) - 1 }
    : findCheckpoint(gate.database, point, projectHere);
  if (found) return found;
  throw new Failure(
    "not_found",
    `${point} is no change or checkpoint.\nSee interlock changes, or give a span such as 2h, or a date such as 2027-01-31.`,
  );
}

async function carryOut(
  gate: Gate,
  { project, tool, summary, preview, plan }: Order,
  emit: Emit,
): Promise<UndoView> {
  const footing = await caughtUp(gate, project, emit);
  const { scope, workspace } = footing;
  const top = await workspace.tree().recent();
  const undoing = plan(footing);
  const { changes, notes } = undoing;
  const view = { ...pathsOf(scope.root, changes, Infinity), notes };
  if (preview) await emitDiffs(diffsOf(tellingOf(gate, scope, top), changes), emit);
  if (preview || changes.length === 0) return { id: null, ...view };

  const call = { id: newId(), project, agent: OWNER, tool };
  const { code, text, change } = transact(gate, call, ownersVerdict(summary), undoing);
  if (code !== "ok") throw new Failure(code, text);
  return { id: change ?? null, ...view };
}

/** It stands as any agent would, so that the same files are covered as for a command. */
async function caughtUp(gate: Gate, project: string, emit: Emit): Promise<Footing> {
  const footing = gate.projects.enter({ project, agent: "" });
  await withProgress(gate, footing, catchUpFully(gate, footing), (progress) => void emit({ progress }));
  return footing;
}
