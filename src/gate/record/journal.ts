// The file changes of calls that have started and not finished.
import type { Database } from "../../base/database.ts";
import type { FileChange, FileState } from "../files/transaction.ts";

interface Row {
  path: string;
  before: Uint8Array | null;
  before_mode: number | null;
  after: Uint8Array | null;
  after_mode: number | null;
  in_place: number;
  new_folders: number;
}

export function writeJournal(database: Database, call: string, changes: readonly FileChange[]): void {
  for (const { path, before, after, inPlace, newFolders } of changes) {
    const states = [before, after].flatMap((state) => [blobOf(state), state?.mode ?? null]);
    database.run(
      "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      call,
      path,
      ...states,
      Number(inPlace),
      newFolders,
    );
  }
}

export function readJournal(database: Database, call: string): FileChange[] {
  return database.all<Row>("SELECT * FROM journal WHERE call = ? ORDER BY rowid", call).map((row) => ({
    path: row.path,
    before: stateOf(row.before, row.before_mode),
    after: stateOf(row.after, row.after_mode),
    inPlace: row.in_place === 1,
    newFolders: row.new_folders,
  }));
}

export function clearJournal(database: Database, call: string): void {
  database.run("DELETE FROM journal WHERE call = ?", call);
}

/** An empty buffer with no memory behind it is stored as NULL, which here means an absent file. */
function blobOf(state: FileState | undefined): Buffer | null {
  if (!state) return null;
  return state.bytes.length > 0 ? state.bytes : Buffer.alloc(1).subarray(1);
}

function stateOf(bytes: Uint8Array | null, mode: number | null): FileState | undefined {
  return bytes ? { bytes: Buffer.from(bytes), mode: mode ?? undefined } : undefined;
}
