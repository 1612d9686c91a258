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
import type { Recorder } from "./recorder.ts";

/** Folders, with the names in them that may have changed, and whether an event said so. */
export type Touched = Map<string, Map<string, boolean>>;

export interface Walk {
  root: string;
  recorder: Recorder;
  cover: Cover;
  touched: Touched;
  /** The touched folders and their ancestors. */
  affected: Set<string>;
  /** Folders that stay covered only because a command is at work in them. */
  leaving: string[];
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

type Steps<Result = void> = Generator<void, Result>;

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

  const wasCovered = isFolder(entry) && isKept(entry);
  const known = entry ? isKept(entry) || !isFolder(entry) : outer.known;
  const writable = recorder.isWritable(path);
  const unwanted = outer.skipped || cover.skips(path, now, writable) || (now.unreadable && !known);
  const skipped = unwanted && !(wasCovered && writable);
  if (unwanted && !skipped) walk.leaving.push(path);
  if (skipped && wasCovered) recorder.entries.forgetUnder(path);

  const asBefore = skipped ? !wasCovered : wasCovered;
  const within = { known: known && !skipped, skipped };
  const holdsEntries = !now.unreadable && (yield* visit(walk, path, now, asBefore ? old : undefined, within));
  if (outer.skipped && !entry && !holdsEntries) return false;

  const after = folderState(stats.mode, skipped ? now.entries : undefined);
  const stirred = !known && walk.affected.has(path);
  if (sameState(entry, after) && !stirred) return true;
  const told = entry ? !(skipped && wasCovered) && !outer.skipped : outer.known;
  // That a skipped folder is now covered is no difference, unless a command made it so.
  const adopted = entry && !known && !skipped && !stirred;
  if (told && !adopted) recorder.notice({ path, before: entry, after }, stats);
  recorder.entries.set(path, after);
  return true;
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
  const unbroken = now.watcher !== undefined && now.watcher === old?.watcher;
  const touched = walk.touched.get(path);
  const entries = unbroken
    ? undefined
    : new Map(recorder.entries.in(path).map((each) => [basename(each.path), each]));
  const names = entries ? new Set([...now.files, ...now.links, ...entries.keys()]) : (touched?.keys() ?? []);
  let any = false;

  for (const name of names) {
    if (now.folders.has(name)) continue;
    const file = `${path}/${name}`;
    walk.names++;
    if (within.skipped && entries && !entries.has(name) && !cover.insists(file)) continue;
    // Read now, because a file tool may have changed the entry while this pass was paused.
    const entry = recorder.entries.get(file);
    // Only where events come does it mean anything that none came.
    const reported = unbroken ? touched?.get(name) : touched?.get(name) || undefined;
    if (entry || !within.skipped || cover.insists(file))
      any = (yield* look(walk, file, entry, within, reported)) || any;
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
  reported?: boolean,
): Steps<boolean> {
  const { recorder, cover } = walk;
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
  if (!reported && stamp !== null && stamp === found?.stamp && isKept(found)) return true;

  const after = stats && read(walk, path, stats, found);
  const known = found ?? (within.known || (recorder.isWritable(path) && cover.insists(path)));
  const newlyKept = stats && found && !isKept(found) && sameState(found, unkeptState(stats));
  if (known && !newlyKept && !sameState(found, after)) {
    walk.linked ||= (stats?.nlink ?? 0) > 1;
    recorder.notice({ path, before: found, after }, stats, reported === false && stats !== undefined);
  }
  if (!sameState(found, after) || (found && stamp !== found.stamp)) recorder.entries.set(path, after, stamp);
  return after !== undefined;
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
