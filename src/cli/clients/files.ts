// Reads and writes config files: whole, and several of them all or not at all.
import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { replaceFile } from "../../base/replace-file.ts";
import { errnoOf, Failure, messageOf } from "../../wire/result.ts";

export interface Write {
  file: string;
  before: string | null;
  after: string | null;
}

export function readText(file: string): string | null {
  try {
    const stats = fs.statSync(file);
    // Reading a FIFO would hang.
    if (!stats.isFile() || stats.size > LIMITS.editableBytes)
      throw new Error("it is no file of ordinary size");
    const bytes = fs.readFileSync(file);
    if (!isUtf8(bytes)) throw new Error("it is not UTF-8");
    return bytes.toString();
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return null;
    throw new Failure("conflict", `${file} cannot be read: ${messageOf(error)}.\nMend it, then try again.`);
  }
}

/** The folders that writing `file` would make, innermost first. */
export function missingFolders(file: string): string[] {
  const folder = dirname(file);
  return fs.existsSync(folder) ? [] : [folder, ...missingFolders(folder)];
}

export function removeIfEmpty(folders: string[]): void {
  for (const folder of folders.toSorted().toReversed()) {
    const isFolder = fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
    if (isFolder && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
  }
}

export function writeAll(writes: Write[], projectPath: string): void {
  const project = fs.existsSync(projectPath) ? fs.realpathSync(projectPath) : projectPath;
  const pending = writes
    .filter(({ before, after }) => before !== after)
    .map((write) => ({ ...write, file: targetOf(write.file, project) }));
  const folders = pending.flatMap(({ file }) => missingFolders(file));
  for (const [index, { file, before, after }] of pending.entries()) {
    try {
      if (readText(file) !== before) throw new Error("another program has just changed it");
      replace(file, after);
    } catch (error) {
      for (const done of pending.slice(0, index).toReversed()) replace(done.file, done.before);
      removeIfEmpty(folders);
      throw new Failure(
        "unavailable",
        `${file} cannot be written: ${messageOf(error)}.\nSee to that, then try again. Nothing was changed.`,
      );
    }
  }
}

/** Follows the owner's links, such as dotfiles. A link inside the project may be an agent's. */
function targetOf(path: string, project: string, hops = 0): string {
  if (dirname(path) === path) return path;
  const folder = targetOf(dirname(path), project, hops);
  const here = join(folder, path.slice(dirname(path).length));
  if (!fs.lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return here;
  if (!here.startsWith(project + sep) && hops < LIMITS.linkHops) {
    return targetOf(resolve(folder, fs.readlinkSync(here)), project, hops + 1);
  }
  throw new Failure(
    "not_authorized",
    `${here} is a symbolic link that Interlock will not write through, as an agent may have made it.\n` +
      "Remove it or put a real file or folder in its place, then try again. Nothing was changed.",
  );
}

function replace(file: string, text: string | null): void {
  if (text === null) return fs.rmSync(file, { force: true });
  const old = fs.statSync(file, { throwIfNoEntry: false });
  // A rename would replace a read-only file too.
  if (old && (old.mode & 0o200) === 0) throw new Error("it is read-only");
  replaceFile(file, text);
}
