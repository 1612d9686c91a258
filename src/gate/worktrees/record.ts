// The worktrees that the policy lists.
import type { Policy, Worktree } from "../../policy/schema.ts";
import type { Params, WorktreeView } from "../../wire/api.ts";
import { projectOf } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { changePolicy } from "../policy/change.ts";
import { placeIn, projectIn } from "../projects.ts";

/** A worktree, with the names and the folder that it goes by. */
export interface Task extends Worktree {
  id: string;
  name: string;
  project: string;
  /** The project's own folder. */
  main: string;
  /** Files that hold only what `connect` wrote. */
  clientFiles?: string[] | undefined;
}

/** Keeps agents out of a worktree until it is disposed of. */
export function withhold({ projects }: Gate, { id }: Task): Disposable {
  projects.withheld.add(id);
  return { [Symbol.dispose]: () => projects.withheld.delete(id) };
}

export function listWorktrees(policy: Policy, only: string | undefined): WorktreeView[] {
  return (only === undefined ? [...policy.projects.keys()] : [projectOf(only)])
    .flatMap((project) =>
      [...projectIn(policy, project).worktrees.keys()].map((name) => `${project}/${name}`),
    )
    .map((id) => viewWorktree(taskIn(policy, id)))
    .toSorted((a, b) => b.createdAt.localeCompare(a.createdAt));
}

export function viewWorktree({ id, name, project, path, branch, base, createdAt }: Task): WorktreeView {
  return { id, name, project, path, branch, base, createdAt, missing: !statOf(path) };
}

export function findTask(gate: Gate, params: Params<"worktree.merge">): Task {
  const { name, clientFiles } = params;
  const around = (): string => gate.projects.find(params);
  const id = name === undefined ? around() : name.includes("/") ? name : `${projectOf(around())}/${name}`;
  return { ...taskIn(gate.policy.current(), id), clientFiles };
}

export function recordTask(gate: Gate, task: Task): void {
  const { project, name, path, branch, base, gitFolder, createdAt } = task;
  changePolicy(gate, project, `worktree new ${name}`, (edit) =>
    edit.set(["projects", project, "worktrees", name], { path, branch, base, gitFolder, createdAt }),
  );
}

export function forgetTask(gate: Gate, { project, name }: Task): void {
  changePolicy(gate, project, `worktree rm ${name}`, (edit) =>
    edit.set(["projects", project, "worktrees", name], undefined),
  );
}

function taskIn(policy: Policy, id: string): Task {
  const { project, worktree } = placeIn(policy, id);
  if (!worktree) throw new Failure("invalid_input", "Name a worktree.\nSee: interlock worktree list");
  const parent = projectOf(id);
  return { ...worktree, id, name: id.slice(parent.length + 1), project: parent, main: project.path };
}
