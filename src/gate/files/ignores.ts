// Ignore files, read as git reads them.
import { dirname } from "node:path";
import ignore, { type Ignore } from "ignore";
import { tried } from "../../wire/result.ts";
import { readWhole } from "./open.ts";
import { statOf } from "./resolve.ts";

export const EXCLUDES = ".git/info/exclude";

/** The ignore files in force in a folder, nearest first. */
export interface Ignores {
  folder: string;
  text: string;
  matcher: Ignore;
  outer: Ignores | undefined;
}

const latest = new Map<string, Ignores>();

/**
 * `names` are in rising precedence. The files are read afresh each time, and the same text gives the
 * same object, which keeps results valid.
 */
export function ignoresIn(
  folder: string,
  names: readonly string[],
  outer: Ignores | undefined,
): Ignores | undefined {
  if (names.length === 0) return outer;
  const text = names.map((name) => ignoreText(`${folder}/${name}`)).join("\n");
  if (text.trim() === "") return outer;
  const key = `${folder}\0${names.join()}`;
  const last = latest.get(key);
  if (last?.text === text && last.outer === outer) return last;
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  const ignores = { folder, text, outer, matcher };
  latest.set(key, ignores);
  return ignores;
}

/** The ignore files between a project and the top of the repository around it, unless they ignore the project. */
export function ignoresAbove(root: string, names: readonly string[]): Ignores | undefined {
  const way: string[] = [];
  for (let path = root; !statOf(`${path}/.git`); path = dirname(path)) {
    if (path === "/") return undefined;
    way.unshift(path);
  }
  return way.reduce<Ignores | undefined>((outer, path) => {
    const ignores = ignoresIn(dirname(path), names, outer);
    return isIgnored(ignores, `${path}/`) ? undefined : ignores;
  }, undefined);
}

/** Tells whether git ignores a path in the project. Each ignore file is read at most once. */
export function ignoreTest(root: string): (path: string) => boolean {
  const names = [EXCLUDES, ".gitignore"];
  const known = new Map<string, Ignores | undefined>();
  const ignoresOf = (folder: string): Ignores | undefined => {
    if (!known.has(folder))
      known.set(
        folder,
        ignoresIn(folder, names, folder === root ? ignoresAbove(root, names) : ignoresOf(dirname(folder))),
      );
    return known.get(folder);
  };
  return (path) =>
    path.startsWith(`${root}/`) && path.length > root.length + 1 && isIgnored(ignoresOf(dirname(path)), path);
}

/** A folder's path ends in `/`. */
export function isIgnored(ignores: Ignores | undefined, path: string): boolean {
  if (!ignores) return false;
  const { ignored, unignored } = ignores.matcher.test(path.slice(ignores.folder.length + 1));
  return ignored || (!unignored && isIgnored(ignores.outer, path));
}

/** Like git, it passes over an ignore file that cannot be read. */
function ignoreText(file: string): string {
  return new TextDecoder().decode(tried(() => readWhole(file, file))?.bytes);
}
