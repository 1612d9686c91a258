// Which files `list` and `search` show: those that no ignore file names and no rule hides.
import { basename, dirname } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { guardOver, guardsOf } from "./guards.ts";
import { EXCLUDES, type Ignores, ignoresAbove, ignoresIn, isIgnored } from "./ignores.ts";
import type { Folder } from "./tree.ts";

/** In rising precedence. */
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore"];

export interface ShownFolder {
  path: string;
  files: readonly string[];
  folders: readonly string[];
  /** The names of the files and folders that are not shown. */
  leftOut: readonly string[];
}

interface Unignored extends ShownFolder {
  ignores: Ignores | undefined;
  /** The ignore files that this folder itself holds. */
  own: string[];
}

const remembered = new WeakMap<Folder, Unignored>();

/**
 * The folders at and under `start`, nearest first. `start` lies in the tree `top`, which is at
 * `root`. Naming an ignored folder outright shows what it holds.
 */
export function* shownUnder(scope: Scope, root: string, top: Folder, start: string): Generator<ShownFolder> {
  const guards = guardsOf(scope, root, top);
  const guardsIn = Map.groupBy(guards, ({ path }) => dirname(path));
  const leadsOn = (path: string): boolean =>
    guards.some((guard) => guard.access !== "hidden" && isWithin(path, guard.path));

  const first = descend(
    root,
    top,
    start,
    root === scope.root ? ignoresAbove(root, [EXCLUDES, ...IGNORE_FILES]) : undefined,
  );
  const queue = first ? [{ ...first, open: guardOver(guards, start)?.access !== "hidden" }] : [];
  for (const { folder, entries, open } of queue) {
    const { path, ignores } = entries;
    const own = new Map(
      guardsIn.get(path)?.map((guard) => [basename(guard.path), guard.access !== "hidden"]),
    );
    const shows = (name: string): boolean => own.get(name) ?? open;
    const shown =
      open && own.size === 0
        ? entries
        : without(entries, (name) => !shows(name) && !leadsOn(`${path}/${name}`));
    yield shown;
    for (const name of shown.folders) {
      const child = folder.folders.get(name);
      if (child)
        queue.push({
          folder: child,
          entries: unignored(`${path}/${name}`, child, ignores),
          open: shows(name),
        });
    }
  }
}

function descend(
  root: string,
  top: Folder,
  start: string,
  above: Ignores | undefined,
): { folder: Folder; entries: Unignored } | undefined {
  if (start === root) return { folder: top, entries: unignored(root, top, above) };
  const parent = descend(root, top, dirname(start), above);
  const folder = parent?.folder.folders.get(basename(start));
  const ignores = parent?.entries.folders.includes(basename(start)) ? parent.entries.ignores : undefined;
  return folder && { folder, entries: unignored(start, folder, ignores) };
}

function without(shown: ShownFolder, drops: (name: string, folder: boolean) => boolean): ShownFolder {
  const files = Object.groupBy(shown.files, (name) => (drops(name, false) ? "out" : "in"));
  const folders = Object.groupBy(shown.folders, (name) => (drops(name, true) ? "out" : "in"));
  const leftOut = [...shown.leftOut, ...(files.out ?? []), ...(folders.out ?? [])];
  return { path: shown.path, files: files.in ?? [], folders: folders.in ?? [], leftOut };
}

function unignored(path: string, folder: Folder, outer: Ignores | undefined): Unignored {
  const known = remembered.get(folder);
  const own = known?.own ?? ignoreFilesOf(folder);
  const ignores = ignoresIn(path, own, outer);
  if (known && known.ignores === ignores) return known;
  const all = {
    path,
    files: [...folder.files, ...folder.links].toSorted(),
    folders: [...folder.folders.keys()].toSorted(),
    leftOut: [],
  };
  const shown = without(
    all,
    (name, isFolder) => name === ".git" || isIgnored(ignores, `${path}/${name}${isFolder ? "/" : ""}`),
  );
  const result = { ...shown, ignores, own };
  remembered.set(folder, result);
  return result;
}

function ignoreFilesOf(folder: Folder): string[] {
  const excludes = folder.folders.has(".git") ? [EXCLUDES] : [];
  return [...excludes, ...IGNORE_FILES.filter((name) => folder.files.includes(name))];
}
