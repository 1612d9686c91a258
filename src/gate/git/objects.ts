// Commits and trees, read from a store that a command can write. An object counts only if it hashes to its id.
import { createHash } from "node:crypto";
import { LIMITS } from "../../base/limits.ts";
import { onDisk } from "../files/names.ts";
import { gitBytes } from "./run.ts";

export interface Checkout {
  root: string;
  home: string;
}

/** What each commit or tag leads to: its parents in order, or its target. */
export type Links = Map<string, string[]>;

/** A file as "mode id", null where the commit is shown to have none, and undefined where nothing is shown. */
export type Entry = string | null | undefined;

const FOLDER = "40000 ";
const SUBMODULE = "160000 ";

/** The id of an object, in the hash that `like` is in. */
export function idOf(type: string, body: Buffer, like: string): string {
  const hash = createHash(like.length === 64 ? "sha256" : "sha1");
  return hash.update(`${type} ${body.length}\0`).update(body).digest("hex");
}

/** The newest commits that `revisions` select. This is git's word, and proves nothing. */
export async function listed(
  { root, home }: Checkout,
  revisions: string[],
  limit = `--max-count=${LIMITS.searchedCommits}`,
): Promise<Links> {
  const args = ["rev-list", "--parents", limit, "--ignore-missing", "--stdin"];
  const lines = (await gitBytes(root, home, args, revisions))?.toString().match(/.+/g) ?? [];
  return new Map(lines.map((line) => line.split(" ")).map(([id = "", ...parents]) => [id, parents]));
}

/** The true links of those among `ids` that can be read. */
export async function linksOf(checkout: Checkout, ids: Iterable<string>): Promise<Links> {
  const links: Links = new Map();
  for (const [id, { type, body }] of await readObjects(checkout, ids)) {
    if (type !== "commit" && type !== "tag") continue;
    const head = /^(object \w+|tree \w+(\nparent \w+)*)/.exec(body.toString("latin1"))?.[0] ?? "";
    links.set(id, head.match(/(?<=^(object|parent) )\w+/gm) ?? []);
  }
  return links;
}

/** The starts and all that they lead to, nearest first, without leaving `links`. */
export function reach(links: Links, starts: string[]): Set<string> {
  const reached = new Set(starts.filter((id) => links.has(id)));
  for (const id of reached) for (const next of links.get(id) ?? []) if (links.has(next)) reached.add(next);
  return reached;
}

/** What stands at each of `names` in each of `commits`. It takes one git process for each level of folders. */
export async function entriesAt(
  checkout: Checkout,
  commits: string[],
  names: string[],
): Promise<(commit: string, name: string) => Entry> {
  const tops = new Map<string, string>();
  for (const [id, { type, body }] of await readObjects(checkout, commits)) {
    const tree = /^tree (\w+)\n/.exec(body.toString("latin1", 0, 70))?.[1];
    if (type === "commit" && tree) tops.set(id, tree);
  }
  const paths = new Map(names.map((name) => [name, Buffer.from(onDisk(name)).toString("latin1").split("/")]));
  const parts = new Set([...paths.values()].flat());
  const trees = new Map<string, Map<string, string>>();
  // Only the entries that a path could pass through are kept and followed.
  let level = [...tops.values()];
  for (let depth = 0; [...paths.values()].some((path) => path.length > depth); depth++) {
    for (const [id, { type, body }] of await readObjects(
      checkout,
      level.filter((each) => !trees.has(each)),
    )) {
      if (type === "tree") trees.set(id, parseTree(body, id.length / 2, parts));
    }
    const entries = [...new Set(level)].flatMap((id) => [...(trees.get(id)?.values() ?? [])]);
    level = entries.filter((entry) => entry.startsWith(FOLDER)).map((entry) => entry.slice(FOLDER.length));
  }

  return (commit, name) => {
    let entry: Entry = `${FOLDER}${tops.get(commit) ?? ""}`;
    for (const part of paths.get(name) ?? []) {
      if (entry.startsWith(SUBMODULE)) return undefined;
      if (!entry.startsWith(FOLDER)) return null;
      const tree = trees.get(entry.slice(FOLDER.length));
      if (!tree) return undefined;
      entry = tree.get(part);
      if (!entry) return null;
    }
    return entry.startsWith(FOLDER) ? null : entry;
  };
}

function parseTree(body: Buffer, idBytes: number, wanted: Set<string>): Map<string, string> {
  const entries = new Map<string, string>();
  const text = body.toString("latin1");
  for (let at = 0, end = text.indexOf("\0"); end >= 0; at = end + 1 + idBytes, end = text.indexOf("\0", at)) {
    const space = text.indexOf(" ", at);
    const name = text.slice(space + 1, end);
    if (!wanted.has(name)) continue;
    // Some old trees pad a folder's mode with a zero.
    const mode = text.slice(at, space).replace(/^0/, "");
    entries.set(name, `${mode} ${body.toString("hex", end + 1, end + 1 + idBytes)}`);
  }
  return entries;
}

export async function readObjects(
  { root, home }: Checkout,
  ids: Iterable<string>,
): Promise<Map<string, { type: string; body: Buffer }>> {
  const objects = new Map<string, { type: string; body: Buffer }>();
  const wanted = [...new Set(ids)];
  const output =
    wanted.length > 0 && (await gitBytes(root, home, ["cat-file", "--batch", "--buffer"], wanted));
  if (!output) return objects;
  for (let at = 0, end = output.indexOf("\n"); end >= 0; end = output.indexOf("\n", at)) {
    const [id = "", type = "", size = ""] = output.toString("latin1", at, end).split(" ");
    at = end + 1;
    if (!/^\d+$/.test(size)) continue;
    const body = output.subarray(at, at + Number(size));
    at += body.length + 1;
    if (idOf(type, body, id) === id) objects.set(id, { type, body });
  }
  return objects;
}
