// One pass over a tree, which brings the entries up to date with the disk and reports each difference.
import type { Stats } from "node:fs";
import { basename } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { stampFrom, statOf } from "../files/resolve.ts";
import {
  folderState,
  isFolder,
  isKept,
  sameState,
  type State,
  stateFrom,
  unkeptState,
} from "../files/state.ts";
import type { Folder } from "../files/tree.ts";
import type { Cover } from "./cover.ts";
import type { Entry } from "./entries.ts";
import { type Recorder, TICK_MS } from "./recorder.ts";

/** Why a name may have changed: an event said so, or only its times do. */
export type Sign = "event" | "times";
export type Touched = Map<string, Map<string, Sign>>;

export interface Walk {
  root: string;
  recorder: Recorder;
  cover: Cover;
  /** Whether the cover may insist on files that no earlier pass had reason to note. */
  newRules: boolean;
  touched: Touched;
  /** The touched folders and their ancestors. */
  affected: Set<string>;
  /** Those of them in which an event said so. */
  stirred: Set<string>;
  /** Folders for the next pass to look at again, whether or not they are touched. */
  unsettled: string[];
  /** Folders that a command has closed to its own user, which hides what it did in them. */
  closed: string[];
  /** Whether a file that has other names was changed. No event tells of those. */
  linked: boolean;
  names: number;
  largeBytes?: number;
}

/** How the names in a folder are treated. */
interface Within {
  /** A name with no entry was not there before. If not, it is merely new to us, and no difference. */
  known: boolean;
  /** Only protected files, and those that a file tool has written, have entries. */
  skipped: boolean;
}

/** What the last pass made of a folder. It is `absent` only if it is known not to have been there. */
type Past = "covered" | "skipped" | "absent" | "unseen";

type Steps<Result = void> = Generator<void, Result>;

export const OPEN_TO_USER = 0o500;

/** `old` is the tree as the last pass saw it. What was watched ever since is looked at only where it was touched. */
export function* walkTree(walk: Walk, top: Folder, old: Folder | undefined): Steps {
  yield* enter(walk, walk.root, top, old, { known: false, skipped: false });
}

/** Returns whether the folder has an entry. */
function* enter(
  walk: Walk,
  path: string,
  now: Folder,
  old: Folder | undefined,
  outer: Within,
): Steps<boolean> {
  const { recorder, cover } = walk;
  const entry = recorder.entries.get(path);
  const stats = statOf(path);
  if (!stats?.isDirectory()) return path !== walk.root && (yield* look(walk, path, entry, outer));
  const writable = recorder.isWritable(path);
  if (isClosed(stats) && writable && stats.mode !== entry?.mode) {
    walk.closed.push(path);
    return entry !== undefined;
  }

  const past = pastOf(entry, outer);
  const known = past === "covered" || past === "absent";
  const blind = now.unreadable || isClosed(stats);
  const unwanted = outer.skipped || cover.skips(path, now, writable) || (blind && !known);
  // A folder stays covered for as long as a command is at work in it.
  const skipped = unwanted && !(past === "covered" && writable);
  if (unwanted && !skipped) walk.unsettled.push(path);
  if (skipped && past === "covered") recorder.entries.forgetUnder(path);

  const asBefore = skipped !== (past === "covered");
  const within = { known: known && !skipped, skipped };
  const holdsEntries = !blind && (yield* visit(walk, path, now, asBefore ? old : undefined, within));
  if (outer.skipped && !entry && !holdsEntries) return false;

  const after = folderState(stats.mode, skipped ? now.entries : undefined);
  const differs = !sameState(entry, after);
  // To cover a folder, or to stop covering it, changes nothing in it.
  const isNews = {
    absent: true,
    unseen: false,
    covered: differs && !skipped,
    skipped: (differs && skipped) || walk.stirred.has(path),
  }[past];
  if (isNews && !outer.skipped) recorder.notice({ path, before: entry, after }, stats);
  if (differs) recorder.entries.set(path, after);
  return true;
}

function pastOf(entry: Entry | undefined, outer: Within): Past {
  if (isFolder(entry)) return isKept(entry) ? "covered" : "skipped";
  return entry || outer.known ? "absent" : "unseen";
}

function isClosed({ mode, uid }: Stats): boolean {
  return uid !== 0 && uid === process.getuid?.() && (mode & OPEN_TO_USER) !== OPEN_TO_USER;
}

/** Returns whether anything in the folder has an entry. */
function* visit(
  walk: Walk,
  path: string,
  now: Folder,
  old: Folder | undefined,
  within: Within,
): Steps<boolean> {
  const { recorder, cover } = walk;
  const watched = now.watcher !== undefined && now.watcher === old?.watcher;
  const touched = walk.touched.get(path);
  const noted = new Set(watched ? [] : recorder.entries.in(path).map((each) => basename(each.path)));
  const names = watched ? (touched?.keys() ?? []) : new Set([...now.files, ...now.links, ...noted]);
  const links = new Set(within.skipped ? now.links : []);
  let any = false;

  for (const name of names) {
    if (now.folders.has(name)) continue;
    const file = `${path}/${name}`;
    walk.names++;
    const wanted = !within.skipped || cover.insists(file, links.has(name));
    // Read now, because a file tool may have changed the entry while this pass was paused.
    const entry = wanted || watched || noted.has(name) ? recorder.entries.get(file) : undefined;
    // Only where events come does it mean anything that none came.
    const sign = watched || touched?.get(name) === "event" ? touched?.get(name) : undefined;
    if (wanted || entry) any = (yield* look(walk, file, entry, within, sign)) || any;
    yield;
  }
  for (const [name, folder] of now.folders) {
    const before = old?.folders.get(name);
    const child = `${path}/${name}`;
    if (folder === before && folder.allWatched && !walk.affected.has(child) && !touched?.has(name)) continue;
    walk.names++;
    any = (yield* enter(walk, child, folder, before, within)) || any;
    yield;
  }
  return any;
}

/** A path that is no folder, or is one no more. Returns whether it has an entry. */
function* look(
  walk: Walk,
  path: string,
  found: Entry | undefined,
  within: Within,
  sign?: Sign,
): Steps<boolean> {
  const { recorder } = walk;
  const stats = statOf(path);
  // The tree has yet to hear of this folder, and the next pass will find it there.
  if (stats?.isDirectory()) return found !== undefined;
  if (isFolder(found)) {
    for (const inner of recorder.entries.under(path)) {
      if (statOf(path)?.isDirectory()) return true;
      recorder.notice({ path: inner.path, before: inner, after: undefined });
      recorder.entries.set(inner.path, undefined);
      yield;
    }
  }
  const stamp = stampFrom(stats) ?? null;
  if (sign !== "event" && stamp !== null && stamp === found?.stamp && isKept(found)) return true;

  const after = stats && read(walk, path, stats, found);
  const differs = !sameState(found, after);
  const newlyKept = stats && !isKept(found) && sameState(found, unkeptState(stats));
  if (differs && !newlyKept && (found || within.known || (stats && isPlanted(walk, path, stats)))) {
    walk.linked ||= (stats?.nlink ?? 0) > 1;
    recorder.notice({ path, before: found, after }, stats, sign === "times" && stats !== undefined);
  }
  if (differs || (found && stamp !== found.stamp)) recorder.entries.set(path, after, stamp);
  return after !== undefined;
}

/** Every protected file has an entry, so one without is new, unless it is the rule that is. */
function isPlanted({ recorder, cover, newRules }: Walk, path: string, stats: Stats): boolean {
  const began = newRules ? stats.ctimeMs + TICK_MS : Infinity;
  return recorder.isWritable(path, began) && cover.insists(path, stats.isSymbolicLink());
}

/** A file that is covered stays so, whatever the ignore files come to say, unless it grows past a limit. */
function read(walk: Walk, path: string, stats: Stats, entry: Entry | undefined): State | undefined {
  const { recorder, cover } = walk;
  const keptBytes = entry && isKept(entry) ? entry.size : 0;
  if (stats.size <= LIMITS.largeBytes || keptBytes > LIMITS.ignoredBytes) return stateFrom(path, stats);
  if (stats.size > cover.mostBytes(path, stats.size)) return unkeptState(stats);
  if (keptBytes > 0) return stateFrom(path, stats);
  walk.largeBytes ??= recorder.entries.largeBytesUnder(walk.root);
  if (walk.largeBytes + stats.size > LIMITS.largeTotalBytes) return unkeptState(stats);
  walk.largeBytes += stats.size;
  return stateFrom(path, stats);
}
