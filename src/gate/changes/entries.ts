// The state in which each covered path was last seen. It is in the database, so it outlives the host.
import { basename, dirname } from "node:path";
import type { Database } from "../../base/database.ts";
import { LIMITS } from "../../base/limits.ts";
import type { State } from "../files/state.ts";
import { keep } from "./blobs.ts";
import { pathFromRow, pathToRow, within } from "./rows.ts";

export interface Entry extends State {
  path: string;
  /** While the file has this stamp, it has this state. */
  stamp: string | null;
}

const SELECT = "SELECT folder || '/' || name AS path, mode, size, content, stamp FROM entries";
const UNDER = within("folder", "?1");
const PAGE = 500;

export class Entries {
  readonly #database: Database;
  #storedAt = -1;

  constructor(database: Database) {
    this.#database = database;
  }

  get(path: string): Entry | undefined {
    return this.#select("WHERE folder = ? AND name = ?", ...keyOf(path))[0];
  }

  in(folder: string): Entry[] {
    return this.#select("WHERE folder = ?", folder);
  }

  /** At any depth. Entries may be changed while this is read. */
  *under(folder: string): Generator<Entry> {
    const sql = `WHERE (folder, name) > (?2, ?3) AND folder < ?1 || '0' ORDER BY folder, name LIMIT ${PAGE}`;
    for (let after = [folder, ""]; ;) {
      const page = this.#select(sql, folder, ...after);
      yield* page.filter(({ path }) => path.startsWith(`${folder}/`));
      const last = page[PAGE - 1];
      if (!last) return;
      after = keyOf(last.path);
    }
  }

  /** What undo does not cover, at any depth. */
  unkeptUnder(folder: string): Entry[] {
    return this.#select(`INDEXED BY unkept_entries WHERE content >= '~' AND ${UNDER}`, folder);
  }

  largeBytesUnder(folder: string): number {
    const sql = `SELECT total(size) AS bytes FROM entries WHERE ${UNDER} AND size > ?2 AND content < '~'`;
    return this.#database.get<{ bytes: number }>(sql, pathToRow(folder), LIMITS.largeBytes)?.bytes ?? 0;
  }

  set(path: string, state: State | undefined, stamp: string | null = null): void {
    const key = keyOf(path).map(pathToRow);
    keep(this.#database, state);
    if (state?.bytes) this.#storedAt = this.#database.syncs;
    if (state) {
      const sql = "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)";
      this.#database.run(sql, ...key, state.mode, state.size, state.content, stamp);
    } else this.#database.run("DELETE FROM entries WHERE folder = ? AND name = ?", ...key);
  }

  /** Whether it holds bytes that a power cut could still take away. */
  get unsynced(): boolean {
    return this.#storedAt === this.#database.syncs;
  }

  forgetUnder(folder: string): void {
    this.#database.run(`DELETE FROM entries WHERE ${UNDER}`, pathToRow(folder));
  }

  #select(rest: string, ...paths: string[]): Entry[] {
    const rows = this.#database.all<Entry>(`${SELECT} ${rest}`, ...paths.map(pathToRow));
    for (const row of rows) row.path = pathFromRow(row.path);
    return rows;
  }
}

function keyOf(path: string): string[] {
  return [dirname(path).replace(/\/$/, ""), basename(path)];
}
