// The owner's changes to projects.
import { release } from "node:os";
import { basename, delimiter, isAbsolute } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Policy, Project } from "../../policy/schema.ts";
import { type Grant, grant, type Params, type ProjectView, type Warned } from "../../wire/api.ts";
import { belongsTo } from "../../wire/names.ts";
import { Failure, tried } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { git } from "../git/run.ts";
import { forgetSightings } from "../git/sightings.ts";
import { placeIn, projectIn } from "../projects.ts";
import { forgetUnusedTokens } from "../registries/list.ts";
import { openRequests, withdraw } from "../requests.ts";
import { recordToolchains } from "../sandbox/toolchains.ts";
import { changePolicy } from "./change.ts";
import { historyWarnings } from "./history.ts";
import { newProfileIn } from "./profile-file.ts";

export function listProjects(policy: Policy): ProjectView[] {
  return [...policy.projects.keys()].toReversed().map((name) => viewProject(policy, name));
}

export function viewProject(policy: Policy, name: string): ProjectView {
  const { project, path } = placeIn(policy, name);
  return {
    id: name,
    name,
    path,
    grants: project.grants,
    env: Object.keys(project.env),
    newProfile: tried(() => newProfileIn(project)) !== undefined,
  };
}

/** Adding a project again records what it takes from the shell afresh, and keeps the rest. */
export async function addProject(gate: Gate, params: Params<"project.add">): Promise<ProjectView & Warned> {
  const path = gate.projects.checkedRoot(realPath(params.path));
  if (gate.projects.sealed().some((own) => isWithin(own, path))) {
    throw new Failure("not_authorized", `${path} is Interlock's own folder.\nAdd another one.`);
  }
  const gitFolders = await gitFoldersOf(path, gate.places.home);
  const { projects } = gate.policy.current();
  const [knownAs] = [...projects].find(([, project]) => project.path === path) ?? [];
  const name = params.name ?? knownAs ?? nameFor(path);
  const known = projects.get(name);
  if (known && known.path !== path) {
    throw new Failure("conflict", `The name ${name} is taken by ${known.path}.\nPass --name.`);
  }
  if (knownAs !== undefined && knownAs !== name) {
    throw new Failure("conflict", `${path} is already the project ${knownAs}.\nRemove that one first.`);
  }

  const grants = ordered(params.grants ?? known?.grants ?? ["read", "write"]);
  const searchPath = tidySearchPath(params.searchPath, path);
  const proxy = params.proxy.http || params.proxy.https ? params.proxy : undefined;
  const { shell = {} } = params;
  const toolchains = recordToolchains(shell, gate.places.home);
  // Once recorded, where `.git` points is the owner's to change, not the repository's.
  const settings = {
    path,
    grants,
    searchPath,
    proxy,
    toolchains: Object.keys(toolchains).length > 0 ? toolchains : undefined,
    sshAgent: shell["SSH_AUTH_SOCK"]?.startsWith("/") ? shell["SSH_AUTH_SOCK"] : undefined,
    ...(!known && gitFolders.length > 0 && { gitFolders }),
  };
  const policy = changePolicy(gate, name, `project add ${path} (${grants.join(", ")})`, (edit) => {
    for (const [key, value] of Object.entries(settings)) edit.set(["projects", name, key], value);
  });
  const linked = (known ? [] : gitFolders).map(
    (folder) => `Its .git points to ${folder}, so agents can read that repository.`,
  );
  return {
    ...viewProject(policy, name),
    warnings: [
      ...linked,
      ...(tried(gate.backend)
        ? []
        : ["No sandbox works on this machine yet, so commands will not run. See: interlock doctor"]),
      ...(await enclosingWarnings(path, gate.places.home)),
      ...(await historyWarnings(gate, name)),
    ],
  };
}

/** Its worktrees stay on the disk, as ordinary git worktrees. */
export async function removeProject(gate: Gate, name: string): Promise<ProjectView & Warned> {
  const worktrees = [...projectIn(gate.policy.current(), name).worktrees.values()];
  const view = viewProject(gate.policy.current(), name);
  changePolicy(gate, name, "project rm", (edit) => edit.set(["projects", name], undefined));
  forgetUnusedTokens(gate, name);
  await vacate(gate, name, "its project was removed");
  for (const { path } of [view, ...worktrees]) await erase(gate, path);
  const warnings = worktrees.map(
    ({ path, branch }) =>
      `Its worktree ${path} stays, with the branch ${branch}. To delete it: git worktree unlock, then git worktree remove.`,
  );
  return { ...view, warnings };
}

/** Forgets what the host keeps for a folder. Its changes stay until they are pruned. */
export function erase(gate: Gate, root: string): Promise<void> {
  forgetSightings(gate.database, root);
  return gate.projects.erase(root);
}

/** Ends whatever is going on in a worktree, or in a project and all of its worktrees. */
export async function vacate(gate: Gate, name: string, why: string): Promise<void> {
  for (const request of openRequests(gate))
    if (belongsTo(name, request.project)) withdraw(gate, request, why);
  await gate.commands.stopAll(why, name);
  gate.ports.closeAll(name);
}

export async function setGrants(
  gate: Gate,
  { project: name, grants, held }: Params<"project.grant">,
): Promise<ProjectView> {
  const before = projectIn(gate.policy.current(), name).grants;
  const after = ordered(held ? [...before, ...grants] : before.filter((each) => !grants.includes(each)));
  const summary = `project ${held ? "grant" : "revoke"} ${grants.join(", ")}`;
  const policy = changePolicy(gate, name, summary, (edit) => edit.set(["projects", name, "grants"], after));
  if (after.length < before.length)
    await gate.commands.stopAll("the owner revoked a grant that it ran under", name);
  return viewProject(policy, name);
}

export function setVariables(gate: Gate, name: string, set: Project["env"], unset: string[]): ProjectView {
  const changes = [...Object.entries(set), ...unset.map((variable) => [variable, undefined] as const)];
  if (changes.length === 0) return viewProject(gate.policy.current(), name);
  const summary = `project env ${changes.map(([variable]) => variable).join(" ")}`;
  const policy = changePolicy(gate, name, summary, (edit) => {
    for (const [variable, value] of changes) edit.set(["projects", name, "env", variable], value);
  });
  return viewProject(policy, name);
}

function ordered(grants: readonly Grant[]): Grant[] {
  return grant.options.filter((each) => grants.includes(each));
}

function nameFor(path: string): string {
  const words = basename(path)
    .normalize()
    .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]*/gu) ?? ["project"];
  return words.join("-").slice(0, 64);
}

/** Links are resolved now, while the owner is present, and never followed later. */
function tidySearchPath(searchPath: string, root: string): string {
  const folders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder) && !isOnWindows(folder));
  const real = folders.map((folder) => (isWithin(root, folder) ? folder : realPath(folder)));
  return [...new Set(real)].join(delimiter);
}

/** WSL puts all of Windows on the PATH. Its programs cannot run in a sandbox, and its folders are slow to look through. */
function isOnWindows(folder: string): boolean {
  return /^\/mnt\/[a-z]\//.test(folder) && /microsoft/i.test(release());
}

async function enclosingWarnings(root: string, home: string): Promise<string[]> {
  if (statOf(`${root}/.git`)) return [];
  const tops = (await git(root, home, ["rev-parse", "--show-toplevel"])) ?? [];
  return tops.map(
    (top) =>
      `Its repository starts at ${top.trimEnd()}, outside the project, so git will not work in the sandbox.`,
  );
}

async function gitFoldersOf(root: string, home: string): Promise<string[]> {
  if (!statOf(`${root}/.git`)?.isFile()) return [];
  const [lines = ""] =
    (await git(root, home, ["rev-parse", "--path-format=absolute", "--git-common-dir"])) ?? [];
  const folder = lines ? realPath(lines.replace(/\n$/, "")) : root;
  return isWithin(root, folder) ? [] : [folder];
}
