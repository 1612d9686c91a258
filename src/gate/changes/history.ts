// Every difference that was ever seen, in order, and the changes that they belong to.
// A delta that belongs to no change was made by the owner.
import type { Database } from "../../base/database.ts";
import { OWNER } from "../../wire/names.ts";
import { type Delta, isKept, sameContent, sameState, type State } from "../files/state.ts";
import type { Call } from "../record/calls.ts";
import { deltaFromRow, type DeltaRow, deltaToRow, pathToRow, within } from "./rows.ts";

/** What one call did to the files. It has that call's id. */
export interface Change extends Call {
  summary: string;
  at: number;
  /** The calls that ran at the same time. */
  overlapped: string[];
  /** The ports and sockets that it reached. Undo does not cover what it did there. */
  services: string[];
}

export interface Logged extends Delta {
  change: string | null;
  /** Those of that change. */
  project: string | null;
  agent: string | null;
  tool: string | null;
}

type ChangeRow = Omit<Change, "overlapped" | "services"> & {
  overlapped: string;
  services: string;
  running: string | null;
};

/** The tool of a change that takes away what a command should not have written. */
export const SET_ASIDE = "set-aside";
/** A condition on deltas: their change has not ended. */
export const RUNNING = "change IN (SELECT id FROM changes WHERE running IS NOT NULL)";
const AMONG = "path IN (SELECT value FROM json_each(?))";

export class History {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  log(change: string | undefined, delta: Delta): void {
    const sql = "INSERT INTO deltas (at, change, path, before, after) VALUES (?, ?, ?, ?, ?)";
    this.#database.run(sql, Date.now(), change ?? null, ...deltaToRow(delta));
  }

  /** `running` is what a later host needs to know if this one goes down before the call ends. */
  save({ id, project, agent, tool, summary, at, overlapped, services }: Change, running?: object): void {
    this.#database.run(
      "INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      id,
      project,
      agent,
      tool,
      summary,
      at,
      JSON.stringify(overlapped),
      JSON.stringify(services),
      running ? JSON.stringify(running) : null,
    );
  }

  /** Keeps a change only if it has something in it, and says whether it does. */
  conclude(change: Change): boolean {
    const any = this.#database.get("SELECT 1 FROM deltas WHERE change = ? LIMIT 1", change.id) !== undefined;
    if (any) this.save(change);
    else this.#database.run("DELETE FROM changes WHERE id = ?", change.id);
    return any;
  }

  get(id: string): Change | undefined {
    return this.#changes("SELECT * FROM changes WHERE id = ?", id).map(changeFromRow)[0];
  }

  /** Newest first, by the last thing that each did. A project's include those of its worktrees. */
  list(project: string | undefined, agent: string | undefined, limit: number): Change[] {
    const sql = `SELECT *, (SELECT max(seq) FROM deltas WHERE change = id) AS seq FROM changes
      WHERE seq IS NOT NULL AND (?1 IS NULL OR ${within("project", "?1")}) AND (?2 IS NULL OR agent = ?2)
      ORDER BY seq DESC LIMIT ?3`;
    return this.#changes(sql, project ?? null, agent ?? null, limit).map(changeFromRow);
  }

  count(): number {
    return this.#number("SELECT count(*) AS n FROM changes WHERE running IS NULL");
  }

  /** The changes of commands that never ended, with what was saved for them. */
  unfinished(): { change: Change; running: string }[] {
    return this.#changes("SELECT * FROM changes WHERE running IS NOT NULL ORDER BY at").map((row) => ({
      change: changeFromRow(row),
      running: row.running ?? "",
    }));
  }

  deltasOf(change: string, after = 0): Logged[] {
    return this.#deltas("change = ? AND seq > ?", change, after);
  }

  /** All that has happened to the folders since a point, and all that the project's calls did elsewhere. */
  since(seq: number, project: string, folders: readonly string[]): Logged[] {
    const places = folders.map((_, index) => within("path", `?${index + 3}`));
    return this.#deltas(
      `seq > ?1 AND (${["project = ?2", ...places].join(" OR ")})`,
      seq,
      project,
      ...folders.map(pathToRow),
    );
  }

  /** All that has happened to the paths since the oldest unfinished change began. */
  sinceUnfinished(paths: readonly string[]): Logged[] {
    if (paths.length === 0) return [];
    const start = `SELECT min(seq) FROM deltas WHERE ${RUNNING}`;
    return this.#deltas(`seq >= (${start}) AND ${AMONG}`, JSON.stringify(paths.map(pathToRow)));
  }

  /** All that has happened to one path since a point. */
  trailOf(path: string, seq: number): Logged[] {
    return this.#deltas("seq > ? AND path = ?", seq, pathToRow(path));
  }

  /** Whether a call of an agent's has ever given any file this content. */
  isAgents(content: string): boolean {
    const sql =
      "SELECT 1 FROM deltas JOIN changes ON id = change WHERE agent != ? AND after ->> 'content' = ? LIMIT 1";
    return this.#database.get(sql, OWNER, content) !== undefined;
  }

  /** The paths that were written in a folder since a point, and whether an agent chose what to write. */
  writesSince(seq: number, folder: string): { path: string; called: boolean }[] {
    return this.#deltas(`seq > ?1 AND ${within("path", "?2")}`, seq, pathToRow(folder)).map(
      ({ path, change, agent, tool }) => ({
        path,
        called: change !== null && tool !== SET_ASIDE && (agent !== OWNER || tool === "run"),
      }),
    );
  }

  /** Tells whether a path had a state when it was first seen, or ever got it from the owner or a call that was judged. */
  given(paths: readonly string[]): (path: string, state: State) => boolean {
    const deltas = paths.length > 0 ? this.#deltas(AMONG, JSON.stringify(paths.map(pathToRow))) : [];
    const trails = Map.groupBy(deltas, ({ path }) => path);
    return (path, state) =>
      (trails.get(path) ?? []).some(
        ({ change, tool, before, after }, index) =>
          (index === 0 && tool !== SET_ASIDE && sameForGit(before, state)) ||
          ((change === null || (tool !== null && tool !== "run")) && sameForGit(after, state)),
      );
  }

  /** The point that the history has reached. */
  end(): number {
    return this.#number("SELECT seq AS n FROM sqlite_sequence WHERE name = 'deltas'");
  }

  /** The time from which the history is whole, if any of it has been pruned. */
  prunedBefore(): number {
    return this.#number("SELECT max(at) AS n FROM pruned");
  }

  startOf(change: string): number {
    return this.#number("SELECT min(seq) AS n FROM deltas WHERE change = ?", change);
  }

  endOf(change: string): number {
    return this.#number("SELECT max(seq) AS n FROM deltas WHERE change = ?", change);
  }

  /** The point just before the first change that was made at or after a time. */
  pointAt(time: number): number {
    const sql = "SELECT min(seq) AS n FROM deltas WHERE change IN (SELECT id FROM changes WHERE at >= ?)";
    return (this.#number(sql, time) || this.end() + 1) - 1;
  }

  #number(sql: string, ...values: (string | number)[]): number {
    return this.#database.get<{ n: number | null }>(sql, ...values)?.n ?? 0;
  }

  #changes(sql: string, ...values: (string | number | null)[]): ChangeRow[] {
    return this.#database.all<ChangeRow>(sql, ...values);
  }

  #deltas(where: string, ...values: (string | number)[]): Logged[] {
    const sql = `SELECT change, project, agent, tool, path, before, after FROM deltas LEFT JOIN changes ON id = change WHERE ${where} ORDER BY seq`;
    return this.#database
      .all<DeltaRow & Omit<Logged, keyof Delta>>(sql, ...values)
      .map((row) => ({ ...row, ...deltaFromRow(row) }));
  }
}

/** Joins the deltas of each path wherever one goes on from the last, and drops those that come to nothing. */
export function joined(deltas: readonly Delta[], joins = sameState): Delta[] {
  const runs: Delta[] = [];
  const latest = new Map<string, Delta>();
  for (const { path, before, after } of deltas) {
    const run = latest.get(path);
    if (run && joins(run.after, before)) run.after = after;
    else {
      const started = { path, before, after };
      runs.push(started);
      latest.set(path, started);
    }
  }
  // Of a folder that is not covered, equal marks do not mean equal content.
  return runs.filter(({ before, after }) => !sameState(before, after) || !isKept(before));
}

/** One delta for each path, from its first state to its last. */
export function overall(deltas: readonly Delta[]): Delta[] {
  return joined(deltas, () => true);
}

function changeFromRow({ id, project, agent, tool, summary, at, overlapped, services }: ChangeRow): Change {
  return {
    id,
    project,
    agent,
    tool,
    summary,
    at,
    overlapped: JSON.parse(overlapped),
    services: JSON.parse(services),
  };
}

/** Of a mode, git keeps only whether the file can be run. */
function sameForGit(a: State | undefined, b: State): boolean {
  return sameContent(a, b) && ((a?.mode ?? 0) & 0o100) === (b.mode & 0o100);
}
