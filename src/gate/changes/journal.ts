// The file changes of calls that have started and not finished.
import type { Database } from "../../base/database.ts";
import type { FileChange } from "../files/transaction.ts";
import { keep } from "./blobs.ts";
import { deltaFromRow, type DeltaRow, deltaToRow } from "./rows.ts";

export function writeJournal(database: Database, call: string, changes: readonly FileChange[]): void {
  for (const change of changes) {
    keep(database, change.before);
    keep(database, change.after);
    database.run(
      "INSERT INTO journal VALUES (?, ?, ?, ?, ?)",
      call,
      ...deltaToRow(change),
      Number(change.inPlace),
    );
  }
}

export function readJournal(database: Database, call: string): FileChange[] {
  return database
    .all<DeltaRow & { in_place: number }>("SELECT * FROM journal WHERE call = ? ORDER BY rowid", call)
    .map((row) => ({ ...deltaFromRow(row), inPlace: row.in_place === 1 }));
}

export function clearJournal(database: Database, call: string): void {
  database.run("DELETE FROM journal WHERE call = ?", call);
}
