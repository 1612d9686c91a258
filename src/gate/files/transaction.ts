// Changes several paths as one. The journal, and both states of each path, are on the disk before any of this starts.
import fs, { constants } from "node:fs";
import { dirname } from "node:path";
import { Failure, tried } from "../../wire/result.ts";
import { atEntry, chmodFolder, withOpen } from "./open.ts";
import { statOf } from "./resolve.ts";
import { type Delta, isFolder, isLink, observe, sameContent, sameState, type State } from "./state.ts";

export interface FileChange extends Delta {
  /** The file is overwritten and not replaced, because other names or mounts hang on it. */
  inPlace: boolean;
}

export interface Transaction {
  id: string;
  changes: readonly FileChange[];
  read: (state: State) => Buffer;
}

interface Step extends FileChange {
  draft: string;
}

/** Syncing thousands of files takes minutes, and what a power cut spoils of them the store still holds. */
const MOST_SYNCED = 200;
const PERMISSIONS = 0o7777;

export function applyChanges(transaction: Transaction): void {
  try {
    carryOut(stepsOf(transaction), transaction.read, (_, work) => work());
  } catch (error) {
    const stuck = rollBack(transaction);
    if (stuck.length === 0) throw error;
    throw new Failure(
      "outcome_unknown",
      `A write failed, and these could not be put back: ${stuck.join(", ")}.\nRead them before going on.`,
    );
  }
}

/** After a crash: leaves a change that was complete, and takes back one that was not. */
export function settleChanges(transaction: Transaction): { complete: boolean; text: string } {
  if (transaction.changes.every(({ path, after }) => sameState(observe(path), after)))
    return { complete: true, text: "Every file holds its new content." };
  const stuck = rollBack(transaction);
  const text =
    stuck.length === 0
      ? "Every file is as it was before the call."
      : `These were changed by someone else since, and were left alone: ${stuck.join(", ")}. The rest are as they were before the call.`;
  return { complete: false, text };
}

/** Outermost first. A draft waits in the nearest folder that is there both before and after. */
function stepsOf({ id, changes }: Transaction): Step[] {
  const passing = new Set(
    changes.filter(({ before, after }) => isFolder(before) !== isFolder(after)).map(({ path }) => path),
  );
  const anchorOf = (path: string): string => (passing.has(path) ? anchorOf(dirname(path)) : path);
  return changes
    .map((change, index) => ({
      ...change,
      draft: `${anchorOf(dirname(change.path))}/.interlock-${id}-${index}`,
    }))
    .toSorted((a, b) => a.path.length - b.path.length);
}

/** New content is on the disk before the first path is touched. */
function carryOut(
  steps: Step[],
  read: Transaction["read"],
  attempt: (step: Step, work: () => void) => void,
): void {
  const synced = steps.length <= MOST_SYNCED;
  const each = (order: Step[], work: (step: Step) => void): void =>
    order.forEach((step) => attempt(step, () => work(step)));
  const innermostFirst = steps.toReversed();

  each(steps, ({ path, before }) => {
    if (before && isFolder(before)) setMode(path, before.mode | 0o700);
  });
  each(steps, (step) => {
    if (step.after && !isFolder(step.after) && !step.inPlace)
      draft(step, step.after, read(step.after), synced);
  });
  each(steps, ({ path, after, inPlace }) => {
    if (after && inPlace) withOpen(path, constants.O_WRONLY, (fd) => fill(fd, after, read(after), synced));
  });
  each(innermostFirst, ({ path, before, after }) => {
    if (before && (!after || isFolder(before) !== isFolder(after)))
      atEntry(path, isFolder(before) ? fs.rmdirSync : fs.unlinkSync);
  });
  each(steps, ({ path, before, after, inPlace, draft: from }) => {
    if (!after || inPlace) return;
    if (!isFolder(after)) atEntry(from, (held) => atEntry(path, (target) => fs.renameSync(held, target)));
    else if (!isFolder(before)) {
      atEntry(path, (held) => fs.mkdirSync(held));
      inherit(path, dirname(path));
    }
  });
  each(innermostFirst, ({ path, after }) => {
    if (after && isFolder(after)) setMode(path, after.mode);
  });
  if (synced && steps.length > 1) {
    for (const folder of new Set(steps.map(({ path }) => dirname(path))))
      tried(() => withOpen(folder, constants.O_DIRECTORY, fs.fsyncSync));
  }
}

/** Returns the paths that it could not put back. It never overwrites what somebody else wrote. */
function rollBack(transaction: Transaction): string[] {
  const steps = stepsOf(transaction);
  const discardDrafts = (): void => steps.forEach((step) => tried(() => atEntry(step.draft, fs.unlinkSync)));
  discardDrafts();
  const back = steps.flatMap((step): Step[] => {
    const now = observe(step.path);
    const restored = sameState(now, step.before) && !isFolder(now);
    if (restored || !isOurs(now, step, transaction.read)) return [];
    return [{ ...step, before: now && { ...now, bytes: undefined }, after: step.before }];
  });
  const failed = new Set<Step>();
  carryOut(back, transaction.read, (step, work) => {
    try {
      if (!failed.has(step)) work();
    } catch {
      failed.add(step);
    }
  });
  discardDrafts();
  const isStuck = ({ path, before }: Step): boolean => {
    const now = observe(path);
    // A new folder that somebody has put to use stays.
    return !sameContent(now, before) && !(isFolder(now) && !before);
  };
  return steps.filter(isStuck).map(({ path }) => path);
}

/** Whether a state is one that the step goes through. */
function isOurs(
  now: State | undefined,
  { before, after, inPlace }: Step,
  read: Transaction["read"],
): boolean {
  if (sameContent(now, after) || sameContent(now, before)) return true;
  if (!now) return isFolder(before) !== isFolder(after);
  if (!inPlace || !now.bytes || !before || !after || now.size < before.size) return false;
  // An overwrite that is cut off leaves the new start, and then the old rest.
  const start = read(after);
  const cut = now.bytes.findIndex((byte, index) => byte !== start[index]);
  return cut < 0 || now.bytes.subarray(cut).equals(read(before).subarray(cut));
}

function draft({ path, draft: name }: Step, state: State, bytes: Buffer, synced: boolean): void {
  if (isLink(state)) return atEntry(name, (held) => fs.symlinkSync(bytes, held));
  const fd = atEntry(name, (held) => fs.openSync(held, "wx", 0o600));
  try {
    inherit(fd, statOf(path) ? path : dirname(name));
    fill(fd, state, bytes, synced);
  } finally {
    fs.closeSync(fd);
  }
}

function fill(fd: number, { mode }: State, bytes: Buffer, synced: boolean): void {
  fs.writeFileSync(fd, bytes);
  const stats = fs.fstatSync(fd);
  if (stats.size > bytes.length) fs.ftruncateSync(fd, bytes.length);
  if (stats.mode !== mode) fs.fchmodSync(fd, mode & PERMISSIONS);
  if (synced) fs.fdatasyncSync(fd);
}

/** What root makes belongs to whoever owns the file that it replaces, or the folder around it. */
function inherit(made: number | string, from: string): void {
  const owner = process.getuid?.() === 0 ? statOf(from) : undefined;
  if (!owner || (owner.uid === 0 && owner.gid === 0)) return;
  if (typeof made === "number") fs.fchownSync(made, owner.uid, owner.gid);
  else atEntry(made, (held) => fs.lchownSync(held, owner.uid, owner.gid));
}

function setMode(folder: string, mode: number): void {
  if (statOf(folder)?.mode !== mode) chmodFolder(folder, mode & PERMISSIONS);
}
