// Finds the folders on this machine that the rows of the table describe.
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import type { PrivateFolder } from "./sandbox.ts";
import type { Sightings } from "./sightings.ts";
import { type Toolchain, XDG_FOLDERS } from "./toolchain-table.ts";

export interface Owner {
  home: string;
  /** The project's folder. */
  root: string;
  /** The folders on PATH, but for the project's own. */
  onPath: string[];
  /** What `project add` recorded of their shell. */
  recorded: Record<string, string>;
}

type Shell = Pick<Owner, "home" | "recorded">;

/** Nothing, if it starts with a variable that has no value. */
function expand(place: string, { home, recorded }: Shell): string | undefined {
  const [first = "", ...rest] = place.split("/");
  if (first === "") return place;
  const usual = XDG_FOLDERS[first.slice(1)];
  const start = first === "~" ? home : (recorded[first.slice(1)] ?? (usual && join(home, usual)));
  return start && join(start, ...rest);
}

export function usualPlaces({ places = [] }: Toolchain, shell: Shell): string[] {
  return places.flatMap((place) => expand(place, shell) ?? []);
}

export function privateAt(path: string, home: string): PrivateFolder {
  return { path, name: isWithin(home, path) ? relative(home, path) : `.elsewhere${path}` };
}

/** Whether it is neither in the project, which has its own rules, nor a folder that holds much else. */
export function standsApart(path: string, owner: Owner): boolean {
  const { home, root } = owner;
  const shared = Object.entries(XDG_FOLDERS).map(
    ([name, usual]) => owner.recorded[name] ?? join(home, usual),
  );
  const wide = [home, root, "/tmp", join(home, ".local/state"), join(home, "Library"), ...shared];
  return !isWithin(root, path) && !wide.some((folder) => isWithin(path, folder));
}

/** `chosen` is the one that the toolchain itself would use. A link is never followed: an agent might be able to move it. */
export function foldersOf(
  row: Toolchain,
  owner: Owner,
  seen: Sightings,
): { chosen: string | undefined; all: string[] } {
  const holdsIt = (folder: string): boolean =>
    standsApart(folder, owner) &&
    seen.isPlain(folder) &&
    row.signs.some((sign) => seen.matches(folder, sign).length > 0);
  const usual = usualPlaces(row, owner);
  const moved = row.variable && owner.recorded[row.variable];
  const chosen = (moved ? [moved] : usual).find(holdsIt);
  const named = (folder: string): boolean => usual.some((place) => basename(place) === basename(folder));
  const abovePath = row.places ? owner.onPath.flatMap(foldersAbove).filter(named) : owner.onPath.map(dirname);
  return { chosen, all: [...new Set([...(chosen ? [chosen] : []), ...abovePath.filter(holdsIt)])] };
}

/** From the top down, with the folder itself. */
export function foldersAbove(path: string): string[] {
  return path === "/" ? [path] : [...foldersAbove(dirname(path)), path];
}
