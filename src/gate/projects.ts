import type { Socket } from "node:net";
import { cacheFolder } from "../../bin/runtime.js";
import { installed } from "../base/installation.ts";
import type { Places } from "../base/places.ts";
import { Turns } from "../base/turns.ts";
import { stricterOf } from "../policy/outside/settings.ts";
import { isWithin } from "../policy/path-pattern.ts";
import type { Policy, Project, Worktree } from "../policy/schema.ts";
import { envFileRules, type Facts, type Scope, scopeOf } from "../policy/scope.ts";
import type { Grant } from "../wire/api.ts";
import { OWNER, projectOf } from "../wire/names.ts";
import { Failure } from "../wire/result.ts";
import { realPath, statOf } from "./files/resolve.ts";
import type { Watching } from "./files/watching.ts";
import { hookRules } from "./git/hooks.ts";
import type { PolicyFile } from "./policy/file.ts";
import { hasLapsed, lapsingIn, rulesFor } from "./policy/in-force.ts";
import type { Presence } from "./presence.ts";
import type { Caller } from "./record/calls.ts";
import { Workspace } from "./workspace.ts";
import { asInWorktree, scopeInWorktree, worktreeRules } from "./worktrees/scope.ts";

const OWNERS_GRANTS: Grant[] = ["read", "write", "commit"];

/** Where a caller stands, as of the policy on the disk right now. */
export interface Footing {
  policy: Policy;
  project: Project;
  scope: Scope;
  workspace: Workspace;
}

/** Turns the names in the policy into folders on this machine. */
export class Projects {
  /** Worktrees that are being made or removed. Only the owner enters them. */
  readonly withheld = new Set<string>();
  /** Worktrees are made, merged and removed one at a time. */
  readonly turns = new Turns();
  readonly #file: PolicyFile;
  readonly #places: Places;
  readonly #home: string;
  readonly #presence: Presence;
  readonly #watching: Watching;
  readonly #onConnection: (socket: Socket) => void;
  readonly #scopes = new WeakMap<Policy, Map<string, Scope>>();
  readonly #workspaces = new Map<string, Workspace>();

  constructor(
    file: PolicyFile,
    places: Places,
    presence: Presence,
    watching: Watching,
    onConnection: (socket: Socket) => void,
  ) {
    this.#file = file;
    this.#places = places;
    this.#home = realPath(places.home);
    this.#presence = presence;
    this.#watching = watching;
    this.#onConnection = onConnection;
  }

  /**
   * The project or worktree that is named, or else the innermost one around `cwd`. An agent program may
   * keep one list of servers for a whole repository, so at the MCP door a project's worktree wins over it.
   */
  find({ project, cwd, door }: { project?: string | undefined; cwd: string; door?: string }): string {
    const policy = this.#file.current();
    const folder = realPath(cwd);
    const around = [...policy.projects]
      .flatMap(([name, { path, worktrees }]) => [
        { name, path },
        ...[...worktrees].map(([task, worktree]) => ({ name: `${name}/${task}`, path: worktree.path })),
      ])
      .filter(({ path }) => isWithin(path, folder));
    const name = around.toSorted((a, b) => b.path.length - a.path.length)[0]?.name;
    if (door === "mcp" && name !== undefined && projectOf(name) === project) return name;
    if (project !== undefined) return placeIn(policy, project) && project;
    if (name !== undefined) return name;
    throw new Failure(
      "not_found",
      `${cwd} is in no project.\nPass --project NAME, or run: interlock project add .`,
    );
  }

  enter({ project: name, agent }: Caller, policy = this.#file.current()): Footing {
    const { project: own, worktree } = placeIn(policy, name);
    if (this.withheld.has(name) && agent !== OWNER)
      throw new Failure("unavailable", `The worktree ${name} is being made or removed.\nTry again.`);
    if (worktree && !statOf(worktree.path)) {
      throw new Failure(
        "not_found",
        `The folder of the worktree ${name} is gone.\nThe owner can run: interlock worktree rm ${name}`,
      );
    }
    const main = this.checkedRoot(own.path);
    const root = worktree ? this.checkedRoot(worktree.path) : main;
    const project = worktree ? asInWorktree(own, worktree) : own;
    const scopes = this.#scopes.get(policy) ?? new Map<string, Scope>();
    this.#scopes.set(policy, scopes);
    const hooks = hookRules(project, root, this.#home);
    const lapsed = lapsingIn(policy).filter((rule) => hasLapsed(rule, this.#presence));
    const key = `${name} ${agent} ${lapsed.map(({ id }) => id).join()} ${hooks.map(({ pattern }) => pattern).join()}`;
    const build = (): Scope => {
      const grants = agent === OWNER ? OWNERS_GRANTS : project.grants;
      const ties = worktreeRules(agent === OWNER ? undefined : worktree);
      const written = rulesFor(policy, projectOf(name), agent).filter(
        (rule) => !lapsed.some(({ id }) => id === rule.id),
      );
      const outside = { ...policy.outside, ...stricterOf(policy.outside, policy.agents.get(agent)?.outside) };
      const scope = scopeOf(
        projectOf(name),
        grants,
        [...written, ...hooks, ...ties, ...envFileRules(project)],
        this.#facts(main, project),
        outside,
      );
      return worktree ? scopeInWorktree(scope, root, realPath(this.#places.worktrees)) : scope;
    };
    const scope = scopes.get(key) ?? build();
    scopes.set(key, scope);
    return { policy, project, scope, workspace: this.workspace(root) };
  }

  /** A project's path has no link in it: whoever could move the link could move the project. */
  checkedRoot(path: string): string {
    const root = realPath(path);
    if (root !== path.replace(/(?<=.)\/$/, "")) {
      throw new Failure(
        "unavailable",
        `The project's path ${path} leads to ${root}.\nThe owner can write that path in policy.yaml, if it is the right one.`,
      );
    }
    if (!statOf(root)?.isDirectory()) {
      throw new Failure(
        "not_found",
        `${path} is not a folder.\nName one that exists. To forget a project whose folder is gone, run: interlock project rm NAME`,
      );
    }
    if (isWithin(root, this.#home)) {
      throw new Failure(
        "not_authorized",
        `${root} holds your whole home folder, so it cannot be a project.\nAdd the folder of one piece of work.`,
      );
    }
    return root;
  }

  /** Interlock's own files, which no rule opens. A worktree is open only to those who work in it. */
  sealed(): string[] {
    const { config, state, policy, worktrees } = this.#places;
    return [...new Set([config, state, policy, worktrees].map(realPath))];
  }

  workspace(root: string): Workspace {
    const workspace =
      this.#workspaces.get(root) ?? new Workspace(root, this.#places, this.#watching, this.#onConnection);
    this.#workspaces.set(root, workspace);
    return workspace;
  }

  async erase(root: string): Promise<void> {
    const workspace = this.workspace(root);
    this.#workspaces.delete(root);
    await workspace.erase();
  }

  async close(): Promise<void> {
    await Promise.all(this.#workspaces.values().map((workspace) => workspace.close()));
  }

  #facts(root: string, project: Project): Facts {
    return {
      root,
      home: this.#home,
      caseless: isCaseless(root),
      gitFolders: project.gitFolders,
      sealed: this.sealed(),
      frozen: [cacheFolder(), ...["bin", "dist", "node_modules"].map(installed)].map(realPath),
      realPath,
    };
  }
}

/** What PROJECT or PROJECT/WORKTREE names. */
export function placeIn(
  policy: Policy,
  name: string,
): { project: Project; worktree: Worktree | undefined; path: string } {
  const parent = projectOf(name);
  const project = projectIn(policy, parent);
  const worktree = project.worktrees.get(name.slice(parent.length + 1));
  if (worktree || name === parent) return { project, worktree, path: (worktree ?? project).path };
  throw new Failure("not_found", `There is no worktree called ${name}.\nSee: interlock worktree list`);
}

export function projectIn(policy: Policy, name: string): Project {
  const project = policy.projects.get(name);
  if (project) return project;
  if (policy.projects.has(projectOf(name)))
    throw new Failure(
      "invalid_input",
      `A worktree shares its project's policy.\nName ${projectOf(name)}, not ${name}.`,
    );
  const known = [...policy.projects.keys()].join(", ") || "none yet";
  throw new Failure(
    "not_found",
    `There is no project called ${name}.\nThe owner adds one with: interlock project add PATH (projects: ${known})`,
  );
}

function isCaseless(root: string): boolean {
  const other = root.replace(/[a-z](?=[^a-z]*$)/i, (letter) =>
    letter === letter.toLowerCase() ? letter.toUpperCase() : letter.toLowerCase(),
  );
  return other !== root && statOf(other)?.ino === statOf(root)?.ino;
}
