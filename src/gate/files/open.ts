// Opens exactly the path that was judged. A link swapped in since then fails the open.
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lchmodSync,
  openSync,
  readFileSync,
  readlinkSync,
  type Stats,
} from "node:fs";
import { basename, dirname } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { Failure } from "../../wire/result.ts";
import { nameFromBytes, onDisk } from "./names.ts";
import { statOf } from "./resolve.ts";

const LINUX = process.platform === "linux";
export const O_PATH = 0o1000_0000;
const MACOS_NOFOLLOW_ANY = 0x2000_0000;
const NO_LINKS = (LINUX ? constants.O_NOFOLLOW : MACOS_NOFOLLOW_ANY) | constants.O_NONBLOCK;

/** `path` has no links in it, or had none when it was judged. */
export function openExactly(path: string, flags: number = constants.O_RDONLY): number {
  const fd = openSync(onDisk(path), flags | NO_LINKS);
  if (!LINUX) return fd;
  const opened = nameFromBytes(readlinkSync(`/proc/self/fd/${fd}`, "buffer"));
  if (opened === path || opened === `${path} (deleted)`) return fd;
  closeSync(fd);
  throw new Failure("conflict", "The path was moved or became a link during the call.\nTry again.");
}

export function withOpen<T>(path: string, flags: number, use: (fd: number) => T): T {
  const fd = openExactly(path, flags);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Gives `use` a name for the folder that keeps meaning this folder, even if the path is swapped. */
export function inFolder<T>(folder: string, use: (held: string) => T): T {
  return withOpen(folder, constants.O_DIRECTORY, (fd) => use(LINUX ? `/proc/self/fd/${fd}` : folder));
}

/** The same for one entry of a folder. The entry itself may be absent. */
export function atEntry<T>(path: string, use: (held: string | Buffer) => T): T {
  return inFolder(dirname(path), (folder) => use(onDisk(`${folder}/${basename(path)}`)));
}

/** It works on a folder that its mode keeps from being opened. */
export function chmodFolder(path: string, mode: number): void {
  if (!LINUX) return lchmodSync(onDisk(path), mode);
  withOpen(path, O_PATH | constants.O_DIRECTORY, (fd) => chmodSync(`/proc/self/fd/${fd}`, mode));
}

/** Opens a regular file. Looking first means that a FIFO or a device is never opened at all. */
export function openFile(path: string, name: string): { fd: number; stats: Stats } {
  requireFile(statOf(path), name);
  const fd = openExactly(path);
  const stats = fstatSync(fd);
  if (!stats.isFile()) closeSync(fd);
  requireFile(stats, name);
  return { fd, stats };
}

/** A whole file, or nothing if it is absent. */
export function readWhole(path: string, name: string): { bytes: Buffer; stats: Stats } | undefined {
  if (!statOf(path)) return undefined;
  const { fd, stats } = openFile(path, name);
  try {
    if (stats.size <= LIMITS.editableBytes) return { bytes: readFileSync(fd), stats };
    throw tooLargeToEdit(name);
  } finally {
    closeSync(fd);
  }
}

export function tooLargeToEdit(name: string): Failure {
  const limit = LIMITS.editableBytes / 2 ** 20;
  return new Failure("too_large", `${name} is over the ${limit} MB that file tools change.\nUse run.`);
}

export function missing(name: string): Failure {
  return new Failure("not_found", `${name} does not exist.\nFind the right path with list.`);
}

function requireFile(stats: Stats | undefined, name: string): void {
  if (!stats) throw missing(name);
  if (stats.isDirectory())
    throw new Failure("invalid_input", `${name} is a folder.\nUse list, or name a file.`);
  if (!stats.isFile()) throw new Failure("invalid_input", `${name} is not a regular file.\nName a file.`);
}
