// The bytes of files and links, each kept once, under its hash.
import type { Database } from "../../base/database.ts";
import { Failure } from "../../wire/result.ts";
import { isFile, isKept, type State } from "../files/state.ts";

const PAGE = 2000;
const sweeps = new WeakMap<Database, Sweep>();

/** Whatever stores a state calls this. */
export function keep(database: Database, state: State | undefined): void {
  if (state) sweeps.get(database)?.spare(state.content);
  if (!state?.bytes) return;
  // An empty buffer with no memory behind it is bound as NULL.
  const sql = "INSERT OR IGNORE INTO blobs VALUES (?, ?, coalesce(?, x''))";
  database.run(sql, state.content, state.size, state.bytes);
}

/** The same state, without bytes that the store already holds. */
export function lightened(database: Database, state: State | undefined): State | undefined {
  if (!state?.bytes || !database.get("SELECT 1 FROM blobs WHERE content = ?", state.content)) return state;
  sweeps.get(database)?.spare(state.content);
  return { ...state, bytes: undefined };
}

export function bytesOf(database: Database, { bytes, content }: State): Buffer {
  if (bytes) return bytes;
  const kept = database.get<{ bytes: Uint8Array }>(
    "SELECT bytes FROM blobs WHERE content = ?",
    content,
  )?.bytes;
  if (!kept)
    throw new Failure("not_found", "An earlier version of a file is no longer kept.\nSee: interlock changes");
  return Buffer.from(kept.buffer, kept.byteOffset, kept.length);
}

/** Nothing, unless the state is a file that undo covers. */
export function fileBytesOf(database: Database, state: State | undefined): Buffer | undefined {
  return state && isFile(state) && isKept(state) ? bytesOf(database, state) : undefined;
}

export function storedBytes(database: Database): number {
  return database.get<{ bytes: number }>("SELECT total(size) AS bytes FROM blobs")?.bytes ?? 0;
}

/** Discards every blob that is not spared. The host works on between its steps, and what it stores is spared. */
export class Sweep implements Disposable {
  readonly #database: Database;
  readonly #doomed = new Map<string | null, number>();

  constructor(database: Database) {
    if (sweeps.has(database)) throw new Error("a sweep is under way");
    this.#database = database;
    sweeps.set(database, this);
  }

  *gather(): Generator<void> {
    const sql = `SELECT content, size FROM blobs WHERE content > ? ORDER BY content LIMIT ${PAGE}`;
    for (let last: string | undefined = ""; last !== undefined; yield) {
      const page: { content: string; size: number }[] = this.#database.all(sql, last);
      for (const { content, size } of page) this.#doomed.set(content, size);
      last = page.at(-1)?.content;
    }
  }

  /** The room that sparing it would take. */
  sizeOf(content: string | null): number {
    return this.#doomed.get(content) ?? 0;
  }

  spare(content: string | null): void {
    this.#doomed.delete(content);
  }

  *discard(): Generator<void> {
    for (const content of this.#doomed.keys()) {
      this.#database.quickly(() => this.#database.run("DELETE FROM blobs WHERE content = ?", content));
      yield;
    }
  }

  [Symbol.dispose](): void {
    sweeps.delete(this.#database);
  }
}
