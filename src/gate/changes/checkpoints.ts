// A checkpoint is a point in the history, so making one copies nothing.
import type { Database } from "../../base/database.ts";
import type { CheckpointView } from "../../wire/changes.ts";
import { pathToRow } from "./rows.ts";

export interface Checkpoint extends Omit<CheckpointView, "at"> {
  at: number;
  seq: number;
}

const COLUMNS = "id, project, name, at, seq";

export function addCheckpoint(
  database: Database,
  root: string,
  { id, project, name, at, seq }: Checkpoint,
): void {
  database.run(
    "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)",
    id,
    project,
    pathToRow(root),
    name,
    at,
    seq,
  );
}

/** Newest first. */
export function checkpointsOf(database: Database, project: string | undefined): Checkpoint[] {
  const sql = `SELECT ${COLUMNS} FROM checkpoints WHERE ?1 IS NULL OR project = ?1 ORDER BY rowid DESC`;
  return database.all(sql, project ?? null);
}

/** By its id, or else the project's newest of that name. */
export function findCheckpoint(
  database: Database,
  wanted: string,
  project: () => string,
): Checkpoint | undefined {
  return (
    database.get<Checkpoint>(`SELECT ${COLUMNS} FROM checkpoints WHERE id = ?`, wanted) ??
    checkpointsOf(database, project()).find(({ name }) => name === wanted)
  );
}

export function viewCheckpoint({ id, project, name, at }: Checkpoint): CheckpointView {
  return { id, project, name, at: new Date(at).toISOString() };
}
