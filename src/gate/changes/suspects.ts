// Finds what a command has done to protected paths. A sandbox can only guard what is there when it starts.
import { isProtected } from "../../policy/decide.ts";
import type { Scope } from "../../policy/scope.ts";
import { aliasesOf, type Guard, guardsOf } from "../files/guards.ts";
import { type Delta, isFolder, isKept, isLink, observe, sameState } from "../files/state.ts";
import type { Folder } from "../files/tree.ts";
import type { Gate } from "../gate.ts";
import { repositoryOf } from "../git/state.ts";
import type { Footing } from "../projects.ts";
import { snapshotsOf } from "./catch-up.ts";
import { canWrite, type Work } from "./recorder.ts";
import type { PathStep } from "../../policy/rule.ts";

/** Making a delta, as policy sees it. A link also counts as whatever could be reached through it. */
export function stepOf(scope: Scope, top: Folder, { path, before, after }: Delta): PathStep {
  const end = isFolder(after ?? before) ? "/" : "";
  const aliases = aliasesOf(scope, top, path).map((alias) => alias + end);
  return {
    kind: "write",
    path: path + end,
    aliases: isLink(after) ? [...aliases, ...behindLink(scope, path)] : aliases,
  };
}

export function isSuspect(scope: Scope, top: Folder, delta: Delta): boolean {
  const { path, aliases = [] } = stepOf(scope, top, delta);
  return [path, ...aliases].some((name) => isProtected(scope, name));
}

/** Each goes from the last state that no open command gave the path, to the state that it has now. */
export function suspectsOf({ recorder }: Gate, scope: Scope, top: Folder, deltas: readonly Delta[]): Delta[] {
  const own = deltas.filter((delta) => isSuspect(scope, top, delta));
  const trails = Map.groupBy(
    recorder.history.sinceUnfinished(own.map(({ path }) => path)),
    ({ path }) => path,
  );
  const open = new Set<string | null>(recorder.works.values().map(({ id }) => id));
  return [...trails].flatMap(([path, trail]): Delta[] => {
    const first = trail[trail.findLastIndex(({ change }) => !open.has(change)) + 1];
    const after = observe(path);
    if (!first || sameState(first.before, after) || (isFolder(first.before) && isFolder(after))) return [];
    return [{ path, before: isKept(first.before) ? first.before : undefined, after }];
  });
}

/** The guards that the next sandbox will have, and that this command's did not. */
export async function exposedTo(gate: Gate, footing: Footing, work: Work): Promise<Guard[]> {
  const mounted = new Set(work.mounts.filter(({ access }) => access !== "write").map(({ path }) => path));
  const guards: Guard[] = [];
  for (const { tree } of snapshotsOf(gate, footing))
    guards.push(...guardsOf(footing.scope, tree.root, await tree.recent()));
  return guards.filter(
    ({ path, access }) => access !== "write" && !mounted.has(path) && canWrite(work, path),
  );
}

/** Git writes through a link in its folder, and a link can stand in for a folder that a rule names. */
function behindLink({ root, rules }: Scope, path: string): string[] {
  const start = `write(.${path.slice(root.length)}/`;
  const named = rules.write.filter(({ pattern }) => pattern.startsWith(start));
  return [
    `${repositoryOf(path) ?? path}/config`,
    ...named.map(({ pattern }) => `${path}/${pattern.slice(start.length, -1)}`),
  ];
}
