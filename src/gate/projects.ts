import type { Socket } from "node:net";
import { cacheFolder } from "../../bin/runtime.js";
import { installed } from "../base/installation.ts";
import type { Places } from "../base/places.ts";
import { isWithin } from "../policy/path-pattern.ts";
import type { Policy, Project } from "../policy/schema.ts";
import { type Facts, rulesFor, type Scope, scopeOf } from "../policy/scope.ts";
import { Failure } from "../wire/result.ts";
import { realPath, statOf } from "./files/resolve.ts";
import type { Watching } from "./files/watching.ts";
import { hookRules } from "./git/hooks.ts";
import type { PolicyFile } from "./policy/file.ts";
import type { Caller } from "./record/calls.ts";
import { Workspace } from "./workspace.ts";

/** Where a caller stands, as of the policy on the disk right now. */
export interface Footing {
  policy: Policy;
  project: Project;
  scope: Scope;
  workspace: Workspace;
}

/** Turns the names in the policy into folders on this machine. */
export class Projects {
  readonly #file: PolicyFile;
  readonly #places: Places;
  readonly #home: string;
  readonly #watching: Watching;
  readonly #onConnection: (socket: Socket) => void;
  readonly #scopes = new WeakMap<Policy, Map<string, Scope>>();
  readonly #workspaces = new Map<string, Workspace>();

  constructor(file: PolicyFile, places: Places, watching: Watching, onConnection: (socket: Socket) => void) {
    this.#file = file;
    this.#places = places;
    this.#home = realPath(places.home);
    this.#watching = watching;
    this.#onConnection = onConnection;
  }

  /** The name of the project that is named, or else of the innermost one around `cwd`. */
  find({ project, cwd }: { project?: string | undefined; cwd: string }): string {
    const policy = this.#file.current();
    if (project !== undefined) return projectIn(policy, project) && project;
    const folder = realPath(cwd);
    const around = [...policy.projects].filter(([, { path }]) => isWithin(path, folder));
    const [name] = around.toSorted(([, a], [, b]) => b.path.length - a.path.length)[0] ?? [];
    if (name !== undefined) return name;
    throw new Failure(
      "not_found",
      `${cwd} is in no project.\nPass --project NAME, or run: interlock project add .`,
    );
  }

  enter(caller: Caller): Footing {
    const policy = this.#file.current();
    const project = projectIn(policy, caller.project);
    const root = this.checkedRoot(project.path);
    const scopes = this.#scopes.get(policy) ?? new Map<string, Scope>();
    this.#scopes.set(policy, scopes);
    const hooks = hookRules(project, root, this.#home);
    const key = `${caller.project} ${caller.agent} ${hooks.map(({ pattern }) => pattern).join()}`;
    const scope =
      scopes.get(key) ??
      scopeOf(
        caller.project,
        project.grants,
        [...rulesFor(policy, project, caller.agent), ...hooks],
        this.#facts(root, project),
      );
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

  /** Interlock's own files, which no rule opens. */
  sealed(): string[] {
    const { config, state, policy } = this.#places;
    return [...new Set([config, state, policy].map(realPath))];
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

export function projectIn(policy: Policy, name: string): Project {
  const project = policy.projects.get(name);
  if (project) return project;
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
