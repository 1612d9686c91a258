// Which files `list` and `search` show: those that no ignore file names and no rule hides.
import { basename, dirname, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { type Guard, guardsOf } from "./guards.ts";
import { readWhole } from "./open.ts";
import type { Folder } from "./tree.ts";

/** In rising precedence, as ripgrep reads them. */
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore"];

/** The ignore files in force in a folder, nearest first. */
interface Ignores {
  folder: string;
  text: string;
  matcher: Ignore;
  outer: Ignores | undefined;
}

interface Unignored {
  ignores: Ignores | undefined;
  files: Set<string>;
  folders: Map<string, Folder>;
}

export interface Shown {
  /** The names of the files and folders that are shown in a folder. */
  entries(path: string): { files: readonly string[]; folders: readonly string[] };
  has(file: string): boolean;
}

const remembered = new WeakMap<Folder, Unignored>();
const lastIgnores = new Map<string, Ignores>();

/**
 * What is shown at and under `start`, which lies in the tree `top` at `root`. Naming an ignored
 * folder outright shows what it holds.
 */
export function shownUnder(scope: Scope, root: string, top: Folder, start: string): Shown {
  const guards = new Map<string, Guard>(guardsOf(scope, root, top).map((guard) => [guard.path, guard]));
  const hidden = (path: string): boolean => {
    const guard = guards.get(path);
    return guard ? guard.access === "hidden" : path !== "/" && hidden(dirname(path));
  };
  const leadsOn = (path: string): boolean =>
    guards.values().some((guard) => guard.access !== "hidden" && isWithin(path, guard.path));

  const visited = new Map<string, Unignored | undefined>();
  const visit = (path: string): Unignored | undefined => {
    if (!visited.has(path))
      visited.set(path, path === root ? unignored(path, top, undefined) : descend(path));
    return visited.get(path);
  };
  const rawFolder = (path: string): Folder | undefined =>
    relative(root, path)
      .split("/")
      .reduce<Folder | undefined>((folder, name) => folder?.folders.get(name), top);
  const descend = (path: string): Unignored | undefined => {
    const parent = isWithin(root, path) ? visit(dirname(path)) : undefined;
    const folder = parent?.folders.get(basename(path));
    if (folder) return unignored(path, folder, parent?.ignores);
    const named = isWithin(path, start) ? rawFolder(path) : undefined;
    return named && unignored(path, named, undefined);
  };

  return {
    entries(path) {
      const { files = [], folders } = visit(path) ?? {};
      const closed = hidden(path);
      const open = (name: string): boolean => {
        const guard = guards.get(`${path}/${name}`);
        return guard ? guard.access !== "hidden" : !closed;
      };
      return {
        files: [...files].filter(open),
        folders: [...(folders?.keys() ?? [])].filter((name) => open(name) || leadsOn(`${path}/${name}`)),
      };
    },
    has: (file) => !hidden(file) && !!visit(dirname(file))?.files.has(basename(file)),
  };
}

function unignored(path: string, folder: Folder, outer: Ignores | undefined): Unignored {
  const ignores = ignoresIn(path, folder, outer);
  const known = remembered.get(folder);
  if (known && known.ignores === ignores) return known;
  const kept = (name: string): boolean =>
    name !== ".git" && name !== ".git/" && !isIgnored(ignores, `${path}/${name}`);
  const result = {
    ignores,
    files: new Set([...folder.files, ...folder.links].filter(kept).toSorted()),
    folders: new Map(
      [...folder.folders].filter(([name]) => kept(`${name}/`)).toSorted(([a], [b]) => (a < b ? -1 : 1)),
    ),
  };
  remembered.set(folder, result);
  return result;
}

/** Ignore files are read afresh each time. The same text gives the same object, which keeps results valid. */
function ignoresIn(path: string, folder: Folder, outer: Ignores | undefined): Ignores | undefined {
  const excludes = folder.folders.get(".git")?.folders.get("info")?.files.includes("exclude");
  const names = [
    ...(excludes ? [".git/info/exclude"] : []),
    ...IGNORE_FILES.filter((name) => folder.files.includes(name)),
  ];
  if (names.length === 0) return outer;
  const text = names
    .map((name) => new TextDecoder().decode(readWhole(`${path}/${name}`, name)?.bytes))
    .join("\n");
  const last = lastIgnores.get(path);
  if (last?.text === text && last.outer === outer) return last;
  const ignores = {
    folder: path,
    text,
    outer,
    matcher: ignore({ ignorecase: false, allowRelativePaths: true }).add(text),
  };
  lastIgnores.set(path, ignores);
  return ignores;
}

function isIgnored(ignores: Ignores | undefined, path: string): boolean {
  if (!ignores) return false;
  const { ignored, unignored: brought } = ignores.matcher.test(path.slice(ignores.folder.length + 1));
  return ignored || (!brought && isIgnored(ignores.outer, path));
}
