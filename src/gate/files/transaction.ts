// Changes several files as one. The journal is on the disk before any of this starts.
import fs, { constants } from "node:fs";
import { basename, dirname } from "node:path";
import { Failure, tried } from "../../wire/result.ts";
import { atEntry, readWhole, withOpen } from "./open.ts";
import { statOf } from "./resolve.ts";

export interface FileState {
  bytes: Buffer;
  /** A new file with no mode gets the usual one. */
  mode: number | undefined;
}

/** `undefined` is the state of a file that is not there. */
export interface FileChange {
  path: string;
  before: FileState | undefined;
  after: FileState | undefined;
  /** The file is overwritten and not replaced, because other names or mounts hang on it. */
  inPlace: boolean;
  /** How many of the folders above it have to be made. */
  newFolders: number;
}

export function countNewFolders(path: string): number {
  return statOf(dirname(path)) ? 0 : 1 + countNewFolders(dirname(path));
}

/** Everything that needs disk space happens before the first file is replaced. */
export function applyChanges(id: string, changes: readonly FileChange[]): void {
  try {
    for (const [index, change] of changes.entries()) {
      for (const folder of newFoldersOf(change).toReversed()) {
        if (!statOf(folder)) atEntry(folder, (held) => fs.mkdirSync(held));
      }
      stage(change, change.after, draftOf(id, index, change));
    }
    for (const change of changes) if (change.inPlace) overwrite(change.path, change.after);
    for (const [index, change] of changes.entries()) {
      if (!change.inPlace) swapIn(change.path, change.after, draftOf(id, index, change));
    }
    if (changes.length > 1) syncFolders(changes);
  } catch (error) {
    const stuck = rollBack(id, changes);
    if (stuck.length === 0) throw error;
    throw new Failure(
      "outcome_unknown",
      `A write failed, and these could not be put back: ${stuck.join(", ")}.\nRead them before going on.`,
    );
  }
}

/** After a crash: leaves a change that was complete, and takes back one that was not. */
export function settleChanges(id: string, changes: readonly FileChange[]): string {
  if (changes.every((change) => holds(change.path, (bytes) => same(bytes, change.after)))) {
    return "Every file holds its new content.";
  }
  const stuck = rollBack(id, changes);
  if (stuck.length === 0) return "Every file is as it was before the call.";
  return `These were changed by someone else since, and were left alone: ${stuck.join(", ")}. The rest are as they were before the call.`;
}

/** Returns the paths that it could not put back. It never overwrites what somebody else wrote. */
function rollBack(id: string, changes: readonly FileChange[]): string[] {
  for (const [index, change] of changes.entries()) discard(draftOf(id, index, change), fs.unlinkSync);
  const stuck = changes.filter((change, index) => !restore(change, draftOf(id, index, change)));
  const made = changes.flatMap(newFoldersOf).toSorted((a, b) => b.length - a.length);
  for (const folder of made) discard(folder, fs.rmdirSync);
  return stuck.map((change) => change.path);
}

function restore(change: FileChange, draft: string): boolean {
  const { path, before, after, inPlace } = change;
  const ours = (bytes: Buffer | undefined): boolean => same(bytes, after) || (inPlace && torn(bytes, change));
  if (!holds(path, ours)) return holds(path, (bytes) => same(bytes, before));
  try {
    stage(change, before, draft);
    if (inPlace) overwrite(path, before);
    else swapIn(path, before, draft);
    return true;
  } catch {
    discard(draft, fs.unlinkSync);
    return false;
  }
}

function stage({ path, inPlace }: FileChange, state: FileState | undefined, draft: string): void {
  if (!state || inPlace) return;
  const owner = statOf(path);
  const fd = atEntry(draft, (held) => fs.openSync(held, "wx", state.mode ?? 0o666));
  try {
    fs.writeFileSync(fd, state.bytes);
    if (owner && process.getuid?.() === 0) fs.fchownSync(fd, owner.uid, owner.gid);
    if (state.mode !== undefined) fs.fchmodSync(fd, state.mode);
    fs.fdatasyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function swapIn(path: string, state: FileState | undefined, draft: string): void {
  atEntry(path, (held) => {
    if (state) fs.renameSync(`${dirname(held)}/${basename(draft)}`, held);
    else fs.unlinkSync(held);
  });
}

function overwrite(path: string, state: FileState | undefined): void {
  if (!state) return;
  withOpen(path, constants.O_WRONLY, (fd) => {
    fs.writeFileSync(fd, state.bytes);
    fs.ftruncateSync(fd, state.bytes.length);
    if (state.mode !== undefined && (fs.fstatSync(fd).mode & 0o7777) !== state.mode)
      fs.fchmodSync(fd, state.mode);
    fs.fdatasyncSync(fd);
  });
}

function syncFolders(changes: readonly FileChange[]): void {
  for (const folder of new Set(changes.map((change) => dirname(change.path)))) {
    withOpen(folder, constants.O_DIRECTORY, fs.fsyncSync);
  }
}

function draftOf(id: string, index: number, { path }: FileChange): string {
  return `${dirname(path)}/.interlock-${id}-${index}`;
}

/** Innermost first. */
function newFoldersOf({ path, newFolders }: FileChange): string[] {
  let folder = path;
  return Array.from({ length: newFolders }, () => (folder = dirname(folder)));
}

function discard(path: string, remove: (path: string) => void): void {
  try {
    atEntry(path, remove);
  } catch {
    // It was never made, or somebody has put it to use.
  }
}

function holds(path: string, test: (bytes: Buffer | undefined) => boolean): boolean {
  return tried(() => test(readWhole(path, path)?.bytes)) ?? false;
}

function same(bytes: Buffer | undefined, state: FileState | undefined): boolean {
  return bytes && state ? bytes.equals(state.bytes) : bytes === state;
}

/** Whether the bytes are what an overwrite leaves when it is cut off: the new start, then the old rest. */
function torn(bytes: Buffer | undefined, { before, after }: FileChange): boolean {
  if (!bytes || !before || !after || bytes.length < before.bytes.length) return false;
  const cut = bytes.findIndex((byte, index) => byte !== after.bytes[index]);
  return cut < 0 || bytes.subarray(cut).equals(before.bytes.subarray(cut));
}
