import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { Failure } from "../wire/result.ts";
import { LIMITS } from "./limits.ts";

/** A SQLite file whose `user_version` counts the migrations that it has been through. */
export class Database {
  /** Whether this opening made the file's first tables. */
  readonly isNew: boolean;
  /** Counts the durable transactions. Each also puts all before it on the disk. */
  syncs = 0;
  readonly #handle: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #afterCommit: ((synced: boolean) => void)[] = [];
  #syncing = true;

  constructor(file: string, migrations: readonly string[]) {
    this.#handle = new DatabaseSync(file, { timeout: 2000 });
    this.#handle.exec("PRAGMA auto_vacuum=INCREMENTAL");
    // secure_delete keeps a finished call's file contents from lingering in free pages.
    this.#handle.exec("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON");
    this.#handle.exec(`PRAGMA journal_size_limit=${LIMITS.writeAheadBytes}`);
    const version = this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    this.isNew = version === 0;
    if (version > migrations.length) {
      throw new Failure("unavailable", `${file} was written by a newer Interlock.\nUpgrade this one.`);
    }
    if (version === migrations.length) return;
    this.durably(() => {
      for (const migration of migrations.slice(version)) this.#handle.exec(migration);
      this.#handle.exec(`PRAGMA user_version=${migrations.length}`);
    });
  }

  /** A transaction that is on the disk when this returns. */
  durably<T>(work: () => T): T {
    return this.#transaction(true, work);
  }

  /** A transaction that survives `kill -9` at once, and a power cut after the next durable one. */
  quickly<T>(work: () => T): T {
    return this.#transaction(false, work);
  }

  /** Runs once the open transaction has committed, and not at all if it fails. */
  afterCommit(action: (synced: boolean) => void): void {
    this.#afterCommit.push(action);
  }

  /** Puts every committed transaction on the disk. */
  sync(): void {
    this.#handle.exec("PRAGMA wal_checkpoint(PASSIVE)");
  }

  /** Leaves no earlier version of a row in the write-ahead log. */
  scrub(): void {
    this.#handle.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  /** Gives free pages back to the file system, a few at a time. Returns whether it gave any. */
  shrink(): boolean {
    const free = (): number =>
      this.get<{ freelist_count: number }>("PRAGMA freelist_count")?.freelist_count ?? 0;
    const before = free();
    this.#handle.exec("PRAGMA incremental_vacuum(256)");
    return free() < before;
  }

  /** Returns how many rows changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#statement(sql).run(...values).changes);
  }

  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- only the caller knows its columns
  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the tables are STRICT
    return this.#statement(sql).all(...values) as Row[];
  }

  #transaction<T>(synced: boolean, work: () => T): T {
    if (this.#handle.isTransaction) return work();
    if (synced !== this.#syncing) this.#handle.exec(`PRAGMA synchronous=${synced ? "FULL" : "NORMAL"}`);
    this.#syncing = synced;
    this.#afterCommit = [];
    this.run("BEGIN IMMEDIATE");
    let result: T;
    try {
      result = work();
      this.run("COMMIT");
    } finally {
      if (this.#handle.isTransaction) this.run("ROLLBACK");
    }
    if (synced) this.syncs++;
    for (const action of this.#afterCommit) action(synced);
    return result;
  }

  #statement(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#handle.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
