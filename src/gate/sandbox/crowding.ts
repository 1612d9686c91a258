// A sandbox takes only so many mounts, and only so long a path. Past that, a folder is closed as a whole.
import { dirname } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { Failure } from "../../wire/result.ts";
import type { Guard } from "../files/guards.ts";

/** The start of a path below the project that is safe to mount on: whole names, in up to 1,000 characters. */
const MOUNTABLE = /^.{0,1000}(?=\/|$)/s;
const DEEPEST = 64;

/** Returns the guards to mount, and the folders that were closed in place of what they hold. */
export function thinOut(root: string, all: Guard[]): { guards: Guard[]; closed: string[] } {
  let guards = all;
  const closed: string[] = [];
  for (let folder = tooMuchIn(root, guards); folder !== undefined; folder = tooMuchIn(root, guards)) {
    const path = folder;
    const { inside = [], rest = [] } = Object.groupBy(guards, (guard) =>
      isWithin(path, guard.path) ? "inside" : "rest",
    );
    const hidden =
      inside.some(({ access }) => access === "hidden") ||
      rest.some((guard) => guard.access === "hidden" && isWithin(guard.path, path));
    guards = [...rest, { path, folder: true, access: hidden ? "hidden" : "read" }];
    closed.push(path);
  }
  return { guards, closed };
}

function tooMuchIn(root: string, guards: Guard[]): string | undefined {
  const inProject = guards.map(({ path }) => path).filter((path) => path !== root && isWithin(root, path));
  const mountable = (path: string): string =>
    root + (MOUNTABLE.exec(path.slice(root.length))?.[0] ?? "").split("/", DEEPEST + 1).join("/");
  const deep = inProject.find((path) => mountable(path) !== path);
  if (deep !== undefined) return mountable(deep);
  const counts = new Map<string, number>();
  for (const path of inProject) {
    for (let folder = dirname(path); folder !== root; folder = dirname(folder))
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  // Each folder above a guard takes a mount too.
  const room = Math.floor((guards.length * LIMITS.sandboxMounts) / (guards.length + counts.size));
  const excess = guards.length - room;
  if (excess <= 0) return undefined;
  // The innermost folder that is enough by itself, or else the fullest.
  const saving = (count: number): number => Math.min(count - 1, excess);
  const [best] = [...counts].toSorted(([a, m], [b, n]) => saving(n) - saving(m) || b.length - a.length);
  if (best && best[1] > 1) return best[0];
  throw new Failure(
    "too_large",
    `The rules single out ${guards.length} paths, such as ${guards.at(-1)?.path}, which is more than a sandbox can guard.\nThe owner can remove them, or move them into one folder.`,
  );
}
