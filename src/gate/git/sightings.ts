// Who made each commit, told by when it appeared. Nothing that a commit says about itself is believed.
import { readdirSync } from "node:fs";
import type { Database } from "../../base/database.ts";
import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import { type Checkout, type Links, linksOf, listed, reach } from "./objects.ts";
import { gitBytes, gitLines } from "./run.ts";

export interface Repository extends Checkout {
  database: Database;
}

/** "push" is a command that was let to push. */
type Mover = "owner" | "command" | "push";

/** An unconfirmed commit may have been fetched. It is the only kind whose maker ever changes. */
export type Maker = "owner" | "upstream" | "command" | "unconfirmed";

/** Newest first. */
type Found = [id: string, maker: Maker][];

interface Ref {
  id: string;
  name: string;
  symbolic: boolean;
}

interface Sighting {
  git_folder: string;
  /** Where the refs stood, with a space between ids. */
  tips: string;
  /** Whether the last command left a merge under way, and so chose parents for the owner's next commit. */
  merging: number;
  /** A command's sighting that did not finish. The next one takes its place, whoever it is for. */
  owed: Mover | null;
}

/** The most refs that a sighting takes in, and the most commits kept for each maker. */
export const KEPT = 10 * LIMITS.searchedCommits;

/** Notes the commits that have appeared since the last sighting, and who made them. */
export async function sight(repository: Repository, by: Mover): Promise<void> {
  const { database } = repository;
  const folder = enrolledFolder(repository) ?? (await enrol(repository));
  const last = folder && database.get<Sighting>("SELECT * FROM sightings WHERE git_folder = ?", folder);
  if (!folder || !last) return;
  const mover = by === "push" ? by : (last.owed ?? by);
  if (mover !== "owner") {
    const sql = "UPDATE sightings SET owed = ?, merging = ? WHERE git_folder = ?";
    database.durably(() => database.run(sql, mover, Number(isMerging(folder)), folder));
  }

  const refs = await refsOf(repository);
  if (!refs) return;
  const tips = [...new Set(refs.map(({ id }) => id))].join(" ");
  const found = await (mover === "owner" ? fromOwner : fromCommand)(repository, refs, last);
  if (mover === "owner" && found.length === 0 && tips === last.tips) return;

  database.durably(() => {
    const sql = "UPDATE sightings SET tips = ?, owed = nullif(owed, ?) WHERE git_folder = ?";
    if (database.run(sql, tips, mover, folder) === 0) return;
    note(database, folder, found);
    if (mover !== "push") return;
    // A remote that now has one of these may have got it from this push.
    database.run(
      "UPDATE commits SET maker = 'command' WHERE git_folder = ? AND maker = 'unconfirmed'",
      folder,
    );
  });
}

/** What is known of a repository goes with its last checkout. */
export function forgetSightings(database: Database, root: string): void {
  database.durably(() => {
    database.run("DELETE FROM checkouts WHERE root = ?", root);
    for (const table of ["sightings", "commits"]) {
      database.run(`DELETE FROM ${table} WHERE git_folder NOT IN (SELECT git_folder FROM checkouts)`);
    }
  });
}

/** Fixed at a checkout's first sighting, so that no command can point it at a repository with a clean slate. */
export function enrolledFolder({ database, root }: Repository): string | undefined {
  return database.get<{ git_folder: string }>("SELECT git_folder FROM checkouts WHERE root = ?", root)
    ?.git_folder;
}

/** The maker of each commit on record, the last sighted first. */
export function makersIn(database: Database, folder: string): Map<string, Maker> {
  const sql = "SELECT id, maker FROM commits WHERE git_folder = ? ORDER BY rowid DESC";
  return new Map(database.all<{ id: string; maker: Maker }>(sql, folder).map(({ id, maker }) => [id, maker]));
}

export function settle(
  database: Database,
  folder: string,
  ids: string[],
  maker: "upstream" | "command",
): void {
  const sql = "UPDATE commits SET maker = ? WHERE git_folder = ? AND id = ? AND maker = 'unconfirmed'";
  database.quickly(() => ids.forEach((id) => database.run(sql, maker, folder, id)));
}

async function enrol(repository: Repository): Promise<string | undefined> {
  const { database, root, home } = repository;
  const args = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-prefix"];
  const [folder, prefix] = (await gitLines(root, home, args)) ?? [];
  if (!folder || prefix) return undefined;
  database.quickly(() => {
    database.run("INSERT OR IGNORE INTO checkouts VALUES (?, ?)", root, folder);
    database.run("INSERT OR IGNORE INTO sightings (git_folder) VALUES (?)", folder);
  });
  return enrolledFolder(repository);
}

/** No object is read, so a ref is listed even if its commit is held back until later. */
async function refsOf({ root, home }: Checkout): Promise<Ref[] | undefined> {
  const args = ["for-each-ref", `--count=${KEPT + 1}`, "--format=%(objectname) %(refname) %(symref)"];
  const lines = (await gitBytes(root, home, args))?.toString().split("\n").slice(0, -1);
  if (!lines || lines.length > KEPT) return undefined;
  return lines
    .map((line) => line.split(" "))
    .map(([id = "", name = "", target]) => ({ id, name, symbolic: !!target }));
}

function isMerging(folder: string): boolean {
  const linked = tried(() => readdirSync(`${folder}/worktrees`)) ?? [];
  return [folder, ...linked.map((name) => `${folder}/worktrees/${name}`)].some((each) =>
    statOf(`${each}/MERGE_HEAD`),
  );
}

/** What is on a branch before any remote-tracking ref has it was made here, wherever it is pushed later. */
async function fromCommand(checkout: Checkout, refs: Ref[], last: Sighting): Promise<Found> {
  const moved = movedSince(last, refs);
  const tips = moved.map(({ id }) => id);
  const fresh = await listedSince(checkout, last, ["HEAD", ...tips]);
  const local = reach(fresh, idsOf(moved, /^refs\/heads\//));
  const fetched = reach(fresh, idsOf(moved, /^refs\/remotes\//));
  return [...fresh.keys(), ...tips].map((id) => [
    id,
    local.has(id) && !fetched.has(id) ? "command" : "unconfirmed",
  ]);
}

/**
 * A command can leave a commit where no ref shows it, for the owner's git to bring to light: in the stash's log,
 * behind a symbolic ref, in another checkout's HEAD, in MERGE_HEAD. So only plain branches and tags count.
 */
async function fromOwner(repository: Repository, refs: Ref[], last: Sighting): Promise<Found> {
  const { database } = repository;
  const recorded = "SELECT 1 FROM commits WHERE git_folder = ?";
  if (!last.tips && !database.get(recorded, last.git_folder)) return fromStart(repository, refs);
  const tips = idsOf(movedSince(last, refs), /^refs\/(heads|tags|remotes)\//);
  if (tips.length === 0) return [];
  const fresh = await listedSince(repository, last, tips);
  const candidates = last.merging ? tips : [...tips, ...fresh.keys()];
  const unknown = candidates.filter((id) => !database.get(`${recorded} AND id = ?`, last.git_folder, id));
  const own = reach(await linksOf(repository, unknown), tips);
  return [...fresh.keys()].map((id) => [id, own.has(id) ? "owner" : "unconfirmed"]);
}

/** The newest commits, and the tips of all refs however old. */
async function fromStart(checkout: Checkout, refs: Ref[]): Promise<Found> {
  const starts = ["HEAD", ...refs.map(({ id }) => id)];
  const lists = await Promise.all([listed(checkout, starts), listed(checkout, starts, "--no-walk")]);
  return lists.flatMap((list) => [...list.keys()]).map((id) => [id, "owner"]);
}

function idsOf(refs: Ref[], kind: RegExp): string[] {
  return refs.filter(({ name, symbolic }) => !symbolic && kind.test(name)).map(({ id }) => id);
}

function movedSince(last: Sighting, refs: Ref[]): Ref[] {
  const before = new Set(last.tips.split(" "));
  return refs.filter(({ id }) => !before.has(id));
}

function listedSince(checkout: Checkout, last: Sighting, tips: string[]): Promise<Links> {
  return listed(checkout, [...tips, ...(last.tips.match(/\w+/g) ?? []).map((id) => `^${id}`)]);
}

/** A commit that is on record keeps its maker. */
function note(database: Database, folder: string, found: Found): void {
  for (const [id, maker] of [...new Map(found)].toReversed()) {
    database.run("INSERT OR IGNORE INTO commits VALUES (?, ?, ?)", folder, id, maker);
  }
  const oldest =
    "SELECT rowid FROM commits WHERE git_folder = ? AND maker = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
  for (const maker of ["owner", "upstream", "command", "unconfirmed"]) {
    database.run(`DELETE FROM commits WHERE rowid IN (${oldest})`, folder, maker, KEPT);
  }
}
