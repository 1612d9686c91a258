// pnpm, uv and bun install a package as hard links into the owner's store. A command that wrote to such a file
// would change it in the store and in every other project. So before a command runs, each becomes a copy.
import { randomUUID } from "node:crypto";
import { constants, copyFileSync, fstatSync, lutimesSync, renameSync, rmSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { inSlices, Turns } from "../../base/turns.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { errnoOf, Failure } from "../../wire/result.ts";
import type { Guard } from "../files/guards.ts";
import { onDisk } from "../files/names.ts";
import { inFolder, withOpen } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { type Folder, folderAt, type Tree, withAncestors } from "../files/tree.ts";

const IN_PACKAGES = /\/(node_modules|site-packages)(\/|$)/;

interface Place {
  path: string;
  folder: Folder;
}

interface Progress {
  /** Folders with no such file in or under them. */
  clear: WeakSet<Folder>;
  /** A folder stays the same in the tree when a file in it is replaced under its own name. */
  touched: Set<string>;
  turns: Turns;
}

const progresses = new WeakMap<Tree, Progress>();

export async function copySharedPackages(tree: Tree, top: Folder, guards: readonly Guard[]): Promise<void> {
  const { root } = tree;
  if (!guards.some(({ path, access }) => access === "write" && isWithin(root, path))) return;
  const { clear, touched, turns } = progresses.get(tree) ?? follow(tree);
  await turns.take(async () => {
    for (const path of withAncestors(touched)) clear.delete(folderAt(top, root, path) ?? top);
    touched.clear();
    const whole = { path: root, folder: top };
    const changed = placesIn(whole, (folder) => clear.has(folder));
    const linked = await linkedIn(changed.filter(({ path }) => IN_PACKAGES.test(path.slice(root.length))));
    // Names that are all in the project stay one file: pnpm keeps a workspace's injected packages current that way.
    const all = linked.length > 0 ? await linkedIn(placesIn(whole, () => false)) : [];
    const names = Map.groupBy(all, ({ stats }) => stats.ino);
    const hidden = guards.filter(({ access }) => access === "hidden");
    const shared = linked.filter(
      ({ path, stats }) =>
        stats.nlink > (names.get(stats.ino)?.length ?? 0) &&
        !hidden.some((guard) => isWithin(guard.path, path)),
    );
    await inSlices(shared.values().map(({ path }) => becomeCopy(path)));
    for (const { folder } of changed) clear.add(folder);
  });
}

function follow(tree: Tree): Progress {
  const progress: Progress = { clear: new WeakSet(), touched: new Set(), turns: new Turns() };
  tree.on("touch", (folder) => IN_PACKAGES.test(folder) && progress.touched.add(folder));
  progresses.set(tree, progress);
  return progress;
}

function placesIn(whole: Place, skip: (folder: Folder) => boolean): Place[] {
  const places = skip(whole.folder) ? [] : [whole];
  for (const { path, folder } of places) {
    for (const [name, child] of folder.folders)
      if (!skip(child)) places.push({ path: `${path}/${name}`, folder: child });
  }
  return places;
}

/** The owner's files that have more than one name. */
async function linkedIn(places: Place[]): Promise<{ path: string; stats: Stats }[]> {
  const linked: { path: string; stats: Stats }[] = [];
  const owner = process.getuid?.();
  const paths = places.flatMap(({ path, folder }) => folder.files.map((name) => `${path}/${name}`));
  const looks = paths.values().map((path) => {
    const stats = statOf(path);
    if (stats?.isFile() && stats.nlink > 1 && stats.uid === owner) linked.push({ path, stats });
  });
  await inSlices(looks);
  return linked;
}

/** The copy keeps the file's mode and times, so that no build takes it for new. */
function becomeCopy(path: string): void {
  const replace = (fd: number, folder: string): void => {
    const stats = fstatSync(fd);
    if (!stats.isFile() || stats.nlink === 1) return;
    const copy = onDisk(`${folder}/.${randomUUID()}`);
    try {
      copyFileSync(`/dev/fd/${fd}`, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      lutimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      renameSync(copy, onDisk(`${folder}/${basename(path)}`));
    } catch (error) {
      rmSync(copy, { force: true });
      throw error;
    }
  };
  try {
    withOpen(path, constants.O_RDONLY, (fd) => inFolder(dirname(path), (folder) => replace(fd, folder)));
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return;
    throw new Failure(
      "unavailable",
      `${path} is a hard link to a file outside the project, and could not be made a copy (${errnoOf(error) ?? "it moved"}).\nTry again. If it persists, the owner can remove the installed packages.`,
    );
  }
}
