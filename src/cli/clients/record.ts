// What `connect` changed, kept so that `disconnect` can take it back. It holds copies of config files, so it is private.
import { mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { errnoOf, Failure } from "../../wire/result.ts";
import { CLIENT_NAMES, type Place } from "./client.ts";
import { readText, type Write } from "./files.ts";

/** Far longer than any change takes, so an older lock was left by a crash. */
const STALE_LOCK_MS = 10_000;

const entrySchema = z.object({
  client: z.enum(CLIENT_NAMES),
  project: z.object({ name: z.string(), path: z.string() }),
  server: z.object({ command: z.string(), args: z.array(z.string()), env: z.record(z.string(), z.string()) }),
  keepTools: z.boolean(),
});

const editSchema = z.object({
  owner: z.string(),
  kind: z.enum(["key", "item"]),
  at: z.array(z.string()),
  value: z.unknown().optional(),
  previous: z.unknown().optional(),
});

const historySchema = z.object({
  /** The text without any of `edits`, or null if there was no file. */
  original: z.string().nullable(),
  /** The digest of the last write, as long as nobody else has changed the file since `original`. */
  digest: z.string().nullable(),
  madeFolders: z.array(z.string()),
  edits: z.array(editSchema),
});

const recordSchema = z.object({
  version: z.literal(1),
  connections: z.array(entrySchema),
  files: z.record(z.string(), historySchema),
});

export type Entry = z.infer<typeof entrySchema>;
export type Edit = z.infer<typeof editSchema>;
export type History = z.infer<typeof historySchema>;
export type ConnectionRecord = z.infer<typeof recordSchema>;

export function readRecord(place: Place): ConnectionRecord {
  const text = readText(fileOf(place));
  try {
    return text === null ? { version: 1, connections: [], files: {} } : recordSchema.parse(JSON.parse(text));
  } catch {
    throw new Failure(
      "conflict",
      `${fileOf(place)} is damaged, or was written by a newer Interlock.\n` +
        "Upgrade Interlock, or delete that file and take Interlock's entries out of each client by hand.",
    );
  }
}

export function recordWrite(place: Place, record: ConnectionRecord): Write {
  const file = fileOf(place);
  return { file, before: readText(file), after: `${JSON.stringify(record, null, 2)}\n` };
}

/** Lets one process at a time change the record and the files that it describes. */
export function locked<T>(place: Place, change: () => T): T {
  const lock = `${fileOf(place)}.lock`;
  mkdirSync(place.stateFolder, { recursive: true, mode: 0o700 });
  while (!take(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  try {
    return change();
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}

function take(lock: string): boolean {
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    if (errnoOf(error) !== "EEXIST") throw error;
    const age = Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (Math.abs(age) > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
    return false;
  }
}

function fileOf(place: Place): string {
  return join(place.stateFolder, "connections.json");
}
