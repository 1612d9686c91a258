// The packages that a command is aimed at.
import { dirname, join, relative, resolve } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Where } from "../../policy/programs/launch.ts";
import { type Field, literal } from "../../policy/shell/field.ts";
import { movedTo } from "../../policy/shell/state.ts";
import { realPath } from "../files/resolve.ts";
import { foldersIn, type Manifest, manifestIn, type Members, pnpmMembersIn } from "./manifest.ts";

/** A name or a path, with nothing that brings in other packages. */
const PLAIN = /^(?!.*\.\.\.)[\w@./-]+$/;

/** A folder that is not known could be that of any package. Throws if there is too much to look at. */
export function packagesAt(project: string, start: string | undefined, where: Where): Manifest[] {
  const [moved] = (where.moves ?? []).reduce(movedTo, [start]);
  const { selectors, root = false } = moved === undefined ? { selectors: [], root: true } : where;
  const folder = moved === undefined || moved === project ? project : realPath(moved);
  const above = upFrom(project, folder);
  const nearest = (): Manifest[] => above.values().flatMap(manifestsIn).take(1).toArray();
  if (!selectors && !root) return nearest();

  for (const top of above) {
    const members = pnpmMembersIn(top) ?? manifestIn(top)?.members;
    if (!members) continue;
    const own = manifestsIn(top);
    const all = selectors ? foldersOf(top, members).flatMap(manifestsIn) : [];
    const named = (selectors ?? []).map((selector) =>
      [...own, ...all].filter(selectedBy(selector, folder, top)),
    );
    const narrowed = named.length > 0 && named.every((found) => found.length > 0);
    const picked = narrowed ? named.flat() : [...all, ...(named.length > 0 ? own : [])];
    // An install also runs the scripts of a package that lies in the workspace's folder without being part of it.
    const besides = root ? [...own, ...(selectors ? nearest() : [])] : [];
    return [...new Set([...besides, ...picked])];
  }
  return nearest();
}

/** The folder, and those above it in the project. */
export function upFrom(root: string, folder: string): string[] {
  return folder !== root && isWithin(root, folder) ? [folder, ...upFrom(root, dirname(folder))] : [folder];
}

function manifestsIn(folder: string): Manifest[] {
  const manifest = manifestIn(folder);
  return manifest ? [manifest] : [];
}

function selectedBy(selector: Field, start: string, top: string): (manifest: Manifest) => boolean {
  const text = literal(selector) ?? "";
  if (!PLAIN.test(text)) return () => false;
  const paths = [resolve(start, text), resolve(top, text)];
  return ({ name, folder }) =>
    name === text || (name?.endsWith(`/${text}`) ?? false) || paths.some((path) => isWithin(path, folder));
}

function foldersOf(top: string, { starts, includes }: Members): string[] {
  const found = new Set<string>();
  let budget: number = LIMITS.globNames;
  function visit(path: string, depth: number): void {
    if (--budget < 0) throw new RangeError(`the workspace at ${top} has too many folders`);
    if (includes(path)) found.add(join(top, path));
    if (depth > 0) for (const name of foldersIn(join(top, path)) ?? []) visit(join(path, name), depth - 1);
  }
  for (const { base, depth } of starts) visit(base || ".", depth);
  return [...found].filter((folder) => !relative(top, folder).split("/").includes("node_modules"));
}
