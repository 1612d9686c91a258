// What stands at a path: a file, a link or a folder. `undefined` is the state of a path that holds nothing.
import { hash } from "node:crypto";
import { constants, fstatSync, lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { atEntry, withOpen } from "./open.ts";

const { S_IFDIR, S_IFLNK, S_IFMT, S_IFREG } = constants;
const UNKEPT = "~";

export interface State {
  /** With the bits that tell its kind. */
  mode: number;
  size: number;
  /** The hash of a file's bytes or a link's text. Empty for a folder. See `isKept` for the rest. */
  content: string;
  /** Present until the store has them. */
  bytes?: Buffer | undefined;
}

/** A path that went from one state to another. */
export interface Delta {
  path: string;
  before: State | undefined;
  after: State | undefined;
}

export function isFile(state: State | undefined): boolean {
  return kindOf(state) === S_IFREG;
}

export function isLink(state: State | undefined): boolean {
  return kindOf(state) === S_IFLNK;
}

export function isFolder(state: State | undefined): boolean {
  return kindOf(state) === S_IFDIR;
}

export function kindOf(state: Pick<State, "mode"> | undefined): number {
  return (state?.mode ?? 0) & S_IFMT;
}

/** Whether the state can be made again. Of a file or folder that undo does not cover, only a mark is known. */
export function isKept(state: State | undefined): boolean {
  return !state?.content.startsWith(UNKEPT);
}

export function sameContent(a: State | undefined, b: State | undefined): boolean {
  return kindOf(a) === kindOf(b) && a?.content === b?.content;
}

/** Equal for states of the same content. */
export function contentKey(state: State | undefined): string {
  return `${kindOf(state)} ${state?.content}`;
}

export function sameState(a: State | undefined, b: State | undefined): boolean {
  return a?.mode === b?.mode && a?.content === b?.content;
}

export function fileState(bytes: Buffer, mode = 0o644): State {
  return holding(bytes, S_IFREG | mode);
}

/** `unkeptNames` counts what a folder holds, if that is not covered. */
export function folderState(mode = 0o755, unkeptNames?: number): State {
  return { mode: S_IFDIR | mode, size: 0, content: unkeptNames === undefined ? "" : UNKEPT + unkeptNames };
}

export function unkeptState({ mode, size, ino, mtimeMs }: Stats): State {
  return { mode, size, content: `${UNKEPT}${ino} ${size} ${mtimeMs}` };
}

/** No link on the way is followed, so what lies behind one is absent. */
export function observe(path: string): State | undefined {
  const stats = tried(() => atEntry(path, (held) => lstatSync(held, { throwIfNoEntry: false })));
  return stats && stateFrom(path, stats);
}

/** Sockets, FIFOs and devices hold nothing that could be lost, and count as absent. */
export function stateFrom(path: string, stats: Stats): State | undefined {
  if (stats.isDirectory()) return folderState(stats.mode);
  if (!stats.isFile() && !stats.isSymbolicLink()) return undefined;
  const read = (fd: number): Buffer | undefined => {
    const opened = fstatSync(fd);
    return opened.isFile() && opened.size <= LIMITS.editableBytes ? readFileSync(fd) : undefined;
  };
  const bytes = tried(() =>
    stats.isFile()
      ? withOpen(path, constants.O_RDONLY, read)
      : atEntry(path, (held) => readlinkSync(held, "buffer")),
  );
  return bytes ? holding(bytes, stats.mode) : unkeptState(stats);
}

function holding(bytes: Buffer, mode: number): State {
  return { mode, size: bytes.length, content: hash("sha256", bytes, "base64url"), bytes };
}
