// Keeps the history within its age and size. The oldest goes first, so what is left has no gap.
import type { Database } from "../../base/database.ts";
import { LIMITS } from "../../base/limits.ts";
import { inSlices } from "../../base/turns.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Policy } from "../../policy/schema.ts";
import { Sweep } from "./blobs.ts";
import { Entries } from "./entries.ts";
import { RUNNING } from "./history.ts";
import { pathToRow, within } from "./rows.ts";

interface Use {
  seq: number;
  at: number;
  before: string | null;
  after: string | null;
}

const PAGE = 2000;
const DAY_MS = 86_400_000;
const CONTENTS = "before ->> 'content' AS before, after ->> 'content' AS after";

export function prune(database: Database, policy: Policy, now = Date.now()): Promise<void> {
  return inSlices(pruning(database, policy, now));
}

function* pruning(database: Database, policy: Policy, now: number): Generator<void> {
  using sweep = new Sweep(database);
  yield* sweep.gather();
  yield* spareEntries(database, policy, sweep);
  // A change that is still running stays whole.
  const inUse = `SELECT ${CONTENTS} FROM journal UNION SELECT ${CONTENTS} FROM deltas WHERE ${RUNNING}`;
  for (const { before, after } of database.all<Use>(inUse))
    for (const content of [before, after]) sweep.spare(content);
  const cut = yield* spareHistory(database, policy, sweep, now);
  database.quickly(() => dropUpTo(database, cut));
  const sql = `DELETE FROM deltas WHERE seq IN (SELECT seq FROM deltas WHERE seq <= ? AND (${RUNNING}) IS NOT TRUE LIMIT ?)`;
  while (database.quickly(() => database.run(sql, cut, PAGE)) > 0) yield;
  yield* sweep.discard();
  while (database.shrink()) yield;
}

/** The files of today's projects are kept whatever room they take. Those of any other folder are forgotten, with its checkpoints. */
function* spareEntries(database: Database, { projects }: Policy, sweep: Sweep): Generator<void> {
  const roots = [...projects.values()].flatMap(({ path, gitFolders, worktrees }) => [
    path.replace(/\/$/, ""),
    ...gitFolders,
    ...worktrees.values().map((worktree) => worktree.path),
  ]);
  const kept = JSON.stringify(roots.map(pathToRow));
  database.quickly(() =>
    database.run("DELETE FROM checkpoints WHERE root NOT IN (SELECT value FROM json_each(?))", kept),
  );
  const entries = new Entries(database);
  for (const { path, content } of entries.under("")) {
    if (roots.some((root) => isWithin(root, path))) sweep.spare(content);
    else database.quickly(() => entries.set(path, undefined));
    yield;
  }
}

/** Returns the newest delta that has to go. */
function* spareHistory(
  database: Database,
  policy: Policy,
  sweep: Sweep,
  now: number,
): Generator<void, number> {
  const sql = `SELECT seq, at, ${CONTENTS} FROM deltas WHERE seq < ? ORDER BY seq DESC LIMIT ${PAGE}`;
  let room = policy.keepChangesMegabytes * 2 ** 20;
  for (let page = database.all<Use>(sql, Number.MAX_SAFE_INTEGER); page.length > 0;) {
    for (const { seq, at, before, after } of page) {
      room -= sweep.sizeOf(before) + (after === before ? 0 : sweep.sizeOf(after));
      if (now - at > (room < 0 ? LIMITS.changeGraceMs : policy.keepChangesDays * DAY_MS)) return seq;
      for (const content of [before, after]) sweep.spare(content);
    }
    yield;
    page = database.all<Use>(sql, page.at(-1)?.seq ?? 0);
  }
  return 0;
}

/** A change or a checkpoint goes whole, as soon as any delta that it needs does. */
function dropUpTo(database: Database, cut: number): void {
  database.run("INSERT INTO pruned SELECT at FROM deltas WHERE seq = ?", cut);
  database.run("DELETE FROM pruned WHERE at < (SELECT max(at) FROM pruned)");
  database.run(
    `DELETE FROM checkpoints WHERE EXISTS (SELECT 1 FROM deltas LEFT JOIN changes ON changes.id = change
       WHERE deltas.seq > checkpoints.seq AND deltas.seq <= ?
         AND (changes.project = checkpoints.project OR ${within("path", "root")}))`,
    cut,
  );
  database.run(
    "DELETE FROM changes WHERE running IS NULL AND id IN (SELECT change FROM deltas WHERE seq <= ?)",
    cut,
  );
}
