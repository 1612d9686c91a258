// What `list` and `search` share: where they start, what they may show, and their globs.
import picomatch from "picomatch";
import { z } from "zod";
import { isWithin } from "../../policy/path-pattern.ts";
import { missing } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { type ShownFolder, shownUnder } from "../files/shown.ts";
import type { Footing } from "../projects.ts";
import type { Target } from "./target.ts";

export const LEFT_OUT = "Ignored files, and those that a rule guards, are left out.";

export const globInput = z
  .string()
  .min(1)
  .max(500)
  .refine((glob) => glob.split(/\*+/).length <= 8, "has too many wildcards");

/** Nothing if the target is a file, which policy has judged by itself. */
export async function browse(
  { scope, workspace }: Footing,
  { real, name }: Target,
): Promise<Iterable<ShownFolder> | undefined> {
  const stats = statOf(real);
  if (!stats) throw missing(name);
  if (!stats.isDirectory()) return undefined;
  const named = [...scope.rules.read, ...scope.rules.write].flatMap((rule) =>
    rule.effect === "deny" ? [] : (rule.names ?? []),
  );
  const root = [scope.root, ...scope.gitFolders, ...named].find((folder) => isWithin(folder, real)) ?? real;
  return shownUnder(scope, root, await workspace.tree(root).fresh(), real);
}

/** A glob with no slash matches names at any depth. One with a slash starts at `start` or at the project. */
export function globTest(
  glob: string | undefined,
  start: string,
  root: string,
): (folder: string, name: string) => boolean {
  if (glob === undefined) return () => true;
  const negated = glob.startsWith("!");
  const pattern = glob.slice(Number(negated)).replace(/^(\*\*\/)+(?=[^/]*$)/, "");
  // Parentheses are common in folder names, and are not groups here.
  const regex = picomatch.makeRe(pattern.normalize().replace(/(?<!\\)[()]/g, "\\$&"), {
    dot: true,
    noextglob: true,
    nonegate: true,
  });
  const matches = (text: string): boolean =>
    regex.test(text) || (/[^ -~]/.test(text) && regex.test(text.normalize()));
  if (!pattern.includes("/")) return (_, name) => matches(name) !== negated;
  const bases = [...new Set([start, root])];
  return (folder, name) =>
    bases.some((base) => isWithin(base, folder) && matches(`${folder}/${name}`.slice(base.length + 1))) !==
    negated;
}
