// Turns a permit into what its command can see.
import { readdirSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { type Permit } from "../../policy/decide.ts";
import { shown } from "../../policy/paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { allowing, type Scope } from "../../policy/scope.ts";
import { accessTo, type Guard, guardOver, guardsOf, linksOf } from "../files/guards.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Workspace } from "../workspace.ts";
import { thinOut } from "./crowding.ts";
import type { Layout } from "./sandbox.ts";
import { copySharedPackages } from "./shared-packages.ts";
import { inSystemFolder, SYSTEM_FOLDERS, type Toolchains } from "./toolchains.ts";

export async function layoutOf(
  { scope }: Permit,
  workspace: Workspace,
  searchPath: string,
  toolchains: Toolchains,
): Promise<Layout> {
  const survey = async (within: Scope, path: string): Promise<Guard[]> => {
    const folder = statOf(path)?.isDirectory();
    if (folder === undefined || realPath(path) !== path) return [];
    if (folder) return guardsOf(within, path, await workspace.tree(path).fresh());
    return [{ path, folder, access: accessTo(within, path, false) }];
  };

  // System folders are readable unless a rule names them, so only those places, and the owner's own PATH, are surveyed.
  const machine = machineScope(scope);
  const folders = [...SYSTEM_FOLDERS.filter(statOf), ...toolchains.folders];
  const system = folders.filter((path) => accessTo(machine, path, true) !== "hidden");
  const inSystem = (path: string): boolean => system.some((folder) => isWithin(folder, path));
  const ownScripts = searchPath
    .split(delimiter)
    .filter(
      (folder) =>
        !inSystemFolder(folder) && !toolchains.privateFolders.some((own) => isWithin(folder, own.path)),
    );
  const closed = [...namedBy(scope, "limit"), ...scope.sealed, ...ownScripts].filter(inSystem);
  const opened = [...namedBy(scope, "allow"), ...scope.gitFolders];

  const others = await Promise.all([
    ...outermost(closed, scope).map(async (path) =>
      (await survey(machine, path)).filter((guard) => guard.access === "hidden"),
    ),
    ...outermost(opened, scope).map(async (path) => {
      const guards = await survey(inSystem(path) ? machine : scope, path);
      return guards.filter((guard) => guard.path !== path || guard.access !== "hidden");
    }),
  ]);
  const withheld = toolchains.hidden.filter(({ path }) => inSystem(path));
  const outside = [...rootsSecrets(), ...withheld, ...others.flat()].filter(
    (guard) => !isWithin(scope.root, guard.path),
  );
  const top = await workspace.tree().fresh();
  const all = new Map([...outside, ...guardsOf(scope, scope.root, top)].map((guard) => [guard.path, guard]));
  const { guards: mounts, closed: crowded } = thinOut(scope.root, [...all.values()]);
  await copySharedPackages(workspace.tree(), top, mounts);
  const links = linksOf(scope, scope.root, top).filter(
    (link) => guardOver(mounts, dirname(link))?.access === "write",
  );
  const notes = crowded.map(
    (path) =>
      `${shown(scope, path).slice(0, 200)} is closed to commands: it nests too deeply, or holds too many guarded files. The owner can clear it out.`,
  );
  return { system, mounts, privateFolders: toolchains.privateFolders, links, notes };
}

function namedBy({ rules }: Scope, purpose: "allow" | "limit"): string[] {
  const chosen = purpose === "allow" ? [...rules.read, ...rules.write] : rules.read;
  return chosen.flatMap((rule) =>
    (rule.effect === "allow") === (purpose === "allow") ? (rule.names ?? []) : [],
  );
}

function outermost(paths: string[], { root }: Scope): string[] {
  const distinct = [...new Set(paths)].filter((path) => !isWithin(root, path));
  return distinct.filter((path) => !distinct.some((other) => other !== path && isWithin(other, path)));
}

const machineScopes = new WeakMap<Scope, Scope>();

/** The same scope, as though the whole machine were open to reading. */
function machineScope(scope: Scope): Scope {
  const known = machineScopes.get(scope);
  if (known) return known;
  const widened = allowing(scope, ["read(/**)"]);
  machineScopes.set(scope, widened);
  return widened;
}

let privateInEtc: { at: number; guards: Guard[] } | undefined;

/** Root owns /etc/shadow and the host's keys, so for root their modes hide nothing. */
function rootsSecrets(): Guard[] {
  if (process.getuid?.() !== 0) return [];
  if (!privateInEtc || Date.now() - privateInEtc.at > 60_000) {
    privateInEtc = { at: Date.now(), guards: privateUnder(realPath("/etc")) };
  }
  return privateInEtc.guards.filter((guard) => statOf(guard.path));
}

function privateUnder(path: string): Guard[] {
  const stats = statOf(path);
  if (!stats || stats.isSymbolicLink() || (stats.isFile() && stats.size === 0)) return [];
  if (!(stats.mode & 0o004))
    return stats.uid === 0 || stats.gid === 0
      ? [{ path, folder: stats.isDirectory(), access: "hidden" }]
      : [];
  return stats.isDirectory() ? readdirSync(path).flatMap((name) => privateUnder(`${path}/${name}`)) : [];
}
