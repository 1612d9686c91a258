// What `list` and `search` share: where they start, what they may show, and their globs.
import picomatch from "picomatch";
import { z } from "zod";
import type { Permit } from "../../policy/decide.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { CompiledRule } from "../../policy/rule.ts";
import type { Scope } from "../../policy/scope.ts";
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
  { workspace }: Footing,
  permit: Permit,
  { real, name }: Target,
): Promise<Iterable<ShownFolder> | undefined> {
  const stats = statOf(real);
  if (!stats) throw missing(name);
  if (!stats.isDirectory()) return undefined;
  const scope = approvedScope(permit);
  const named = [...scope.rules.read, ...scope.rules.write].flatMap((rule) =>
    rule.effect === "deny" ? [] : (rule.names ?? []),
  );
  const root = [scope.root, ...scope.gitFolders, ...named].find((folder) => isWithin(folder, real)) ?? real;
  return shownUnder(scope, root, await workspace.tree(root).fresh(), real);
}

/** The rules that the owner was asked about no longer hide anything. Every other rule still does. */
function approvedScope({ scope, settled }: Permit): Scope {
  if (settled.length === 0) return scope;
  const lift = (rule: CompiledRule): CompiledRule =>
    rule.effect === "ask" && settled.some((finding) => finding.rule === rule.pattern)
      ? { ...rule, effect: "allow" }
      : rule;
  const { rules } = scope;
  return { ...scope, rules: { ...rules, read: rules.read.map(lift), write: rules.write.map(lift) } };
}

/** A glob with no slash matches names at any depth. One with a slash starts at `start` or at the project, which it may spell out. */
export function globTest(
  glob: string | undefined,
  start: string,
  root: string,
): (folder: string, name: string) => boolean {
  if (glob === undefined) return () => true;
  const negated = glob.startsWith("!");
  const typed = glob.slice(Number(negated));
  const anchor = [start, root].find((base) => typed.startsWith(`${base}/`));
  const pattern = anchor ? typed.slice(anchor.length + 1) : typed.replace(/^(\*\*\/)+(?=[^/]*$)/, "");
  // Parentheses are common in folder names, and are not groups here.
  const regex = picomatch.makeRe(pattern.normalize().replace(/(?<!\\)[()]/g, "\\$&"), {
    dot: true,
    noextglob: true,
    nonegate: true,
  });
  const matches = (text: string): boolean =>
    regex.test(text) || (/[^ -~]/.test(text) && regex.test(text.normalize()));
  if (!anchor && !pattern.includes("/")) return (_, name) => matches(name) !== negated;
  const bases = anchor ? [anchor] : [...new Set([start, root])];
  return (folder, name) =>
    bases.some((base) => isWithin(base, folder) && matches(`${folder}/${name}`.slice(base.length + 1))) !==
    negated;
}
