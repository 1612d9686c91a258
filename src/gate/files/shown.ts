// Which files `list` and `search` show: those that no ignore file names and no rule hides.
import { basename, dirname } from "node:path";
import ignore, { type Ignore } from "ignore";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { tried } from "../../wire/result.ts";
import { guardOver, guardsOf } from "./guards.ts";
import { readWhole } from "./open.ts";
import { statOf } from "./resolve.ts";
import type { Folder } from "./tree.ts";

const EXCLUDES = ".git/info/exclude";
/** In rising precedence. */
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore"];

export interface ShownFolder {
  path: string;
  files: readonly string[];
  folders: readonly string[];
  /** The names of the files and folders that are not shown. */
  leftOut: readonly string[];
}

/** The ignore files in force in a folder, nearest first. */
interface Ignores {
  folder: string;
  text: string;
  matcher: Ignore;
  outer: Ignores | undefined;
}

interface Unignored extends ShownFolder {
  ignores: Ignores | undefined;
  /** The ignore files that this folder itself holds. */
  own: string[];
}

const remembered = new WeakMap<Folder, Unignored>();
const lastIgnores = new Map<string, Ignores>();

/**
 * The folders at and under `start`, nearest first. `start` lies in the tree `top`, which is at
 * `root`. Naming an ignored folder outright shows what it holds.
 */
export function* shownUnder(scope: Scope, root: string, top: Folder, start: string): Generator<ShownFolder> {
  const guards = guardsOf(scope, root, top);
  const guardsIn = Map.groupBy(guards, ({ path }) => dirname(path));
  const leadsOn = (path: string): boolean =>
    guards.some((guard) => guard.access !== "hidden" && isWithin(path, guard.path));

  const first = descend(root, top, start, root === scope.root ? ignoresAbove(root) : undefined);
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

/** The ignore files between a project and the top of the repository around it, unless they ignore the project. */
function ignoresAbove(root: string): Ignores | undefined {
  const way: string[] = [];
  for (let path = root; !statOf(`${path}/.git`); path = dirname(path)) {
    if (path === "/") return undefined;
    way.unshift(path);
  }
  return way.reduce<Ignores | undefined>((outer, path) => {
    const ignores = ignoresIn(dirname(path), [EXCLUDES, ...IGNORE_FILES], outer);
    return isIgnored(ignores, `${path}/`) ? undefined : ignores;
  }, undefined);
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
  const ignores = own.length > 0 ? ignoresIn(path, own, outer) : outer;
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

/** Ignore files are read afresh each time. The same text gives the same object, which keeps results valid. */
function ignoresIn(path: string, names: string[], outer: Ignores | undefined): Ignores {
  const text = names.map((name) => ignoreText(`${path}/${name}`)).join("\n");
  const last = lastIgnores.get(path);
  if (last?.text === text && last.outer === outer) return last;
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  const ignores = { folder: path, text, outer, matcher };
  lastIgnores.set(path, ignores);
  return ignores;
}

/** Like git, it passes over an ignore file that cannot be read. */
function ignoreText(file: string): string {
  return new TextDecoder().decode(tried(() => readWhole(file, file))?.bytes);
}

function isIgnored(ignores: Ignores | undefined, path: string): boolean {
  if (!ignores) return false;
  const { ignored, unignored: brought } = ignores.matcher.test(path.slice(ignores.folder.length + 1));
  return ignored || (!brought && isIgnored(ignores.outer, path));
}
