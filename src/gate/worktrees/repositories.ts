// What the host's own git can safely tell about a checkout and its submodules.
import { join } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import { Failure } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { gitFolderOf } from "../git/folder.ts";
import { git, gitLines } from "../git/run.ts";
import type { Task } from "./record.ts";
import { sharedFolder } from "./scope.ts";

export interface Repository {
  /** Its place in the outermost checkout: empty, or ending in a slash. */
  prefix: string;
  path: string;
  gitFolder: string;
}

/** An entry of an index or a commit. */
export interface Entry {
  name: string;
  object: string;
  isSubmodule: boolean;
  /** Whether git was told not to look at the file, by assume-unchanged or skip-worktree. */
  overlooked: boolean;
}

type Repositories = [Repository, ...Repository[]];
type Folders = Pick<Repository, "path" | "gitFolder">;

/** Nothing, if git fails. Both folders are named, so that no file in the checkout chooses them. */
export function ask(
  gate: Gate,
  { path, gitFolder }: Folders,
  ...args: string[]
): Promise<string[] | undefined> {
  const top = statOf(path) ? path : gitFolder;
  const read = args.includes("-z") ? git : gitLines;
  return read(top, gate.places.home, [`--git-dir=${gitFolder}`, `--work-tree=${top}`, ...args]);
}

/** For an answer that must not be taken for an empty one. */
export async function mustAsk(gate: Gate, repository: Folders, ...args: string[]): Promise<string[]> {
  const answer = await ask(gate, repository, ...args);
  if (answer) return answer;
  throw new Failure(
    "unavailable",
    `Git cannot read ${repository.gitFolder}.\nSee what git status says there.`,
  );
}

export async function commitOf(gate: Gate, repository: Folders, name: string): Promise<string | undefined> {
  return (await ask(gate, repository, "rev-parse", "--verify", "--end-of-options", `${name}^{commit}`))?.[0];
}

/** The local branch that a name such as HEAD stands for. */
export async function branchOf(gate: Gate, repository: Folders, name: string): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name];
  return /^refs\/heads\/(.+)/.exec((await ask(gate, repository, ...args))?.[0] ?? "")?.[1];
}

export async function entriesOf(gate: Gate, repository: Folders, commit?: string): Promise<Entry[]> {
  const args = commit ? ["ls-tree", "-z", "-r", commit] : ["ls-files", "-z", "-v", "--stage"];
  return (await mustAsk(gate, repository, ...args)).map((line) => ({
    name: line.slice(line.indexOf("\t") + 1),
    object: /[\da-f]{40,}/.exec(line)?.[0] ?? "",
    isSubmodule: /^(. )?160000/.test(line),
    overlooked: /^[a-zS]/.test(line),
  }));
}

/** A worktree, then its submodules, outermost first. */
export function repositoriesOf(gate: Gate, task: Task): Promise<Repositories> {
  const { path, gitFolder } = task;
  if (gitFolderOf(path) !== gitFolder) {
    throw new Failure(
      "conflict",
      `${path}/.git no longer leads to ${gitFolder}.\nRun git worktree repair in ${task.main}.`,
    );
  }
  return withSubmodules(gate, { prefix: "", path, gitFolder }, [path, gitFolder]);
}

/** The project's own checkout, then its submodules, outermost first. */
export function sourcesOf(gate: Gate, task: Task): Promise<Repositories> {
  return withSubmodules(gate, mainOf(task), [task.main, sharedFolder(task)]);
}

export function mainOf(task: Task): Repository {
  const shared = sharedFolder(task);
  const own = gitFolderOf(task.main);
  return { prefix: "", path: task.main, gitFolder: own && isWithin(shared, own) ? own : shared };
}

/** A submodule whose data lies out of `bounds` is left out: its `.git` could lead to any repository. */
async function withSubmodules(gate: Gate, outer: Repository, bounds: string[]): Promise<Repositories> {
  const entries = (await entriesOf(gate, outer)).filter(({ isSubmodule }) => isSubmodule);
  const found: Repositories = [outer];
  for (const name of new Set(entries.map((entry) => entry.name))) {
    const path = join(outer.path, name);
    const gitFolder = path.startsWith(`${outer.path}/`) && realPath(path) === path && gitFolderOf(path);
    if (gitFolder && bounds.some((folder) => isWithin(folder, gitFolder)))
      found.push(
        ...(await withSubmodules(gate, { prefix: `${outer.prefix}${name}/`, path, gitFolder }, bounds)),
      );
  }
  return found;
}
