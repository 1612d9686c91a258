// worktree rm
import { cpSync, mkdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Params, Replies } from "../../wire/api.ts";
import { Failure, messageOf, tried } from "../../wire/result.ts";
import { sh } from "../commands/errand.ts";
import { checkoutOf } from "../changes/commits.ts";
import { prepareWork } from "../changes/work.ts";
import { atEntry } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { pathIn } from "../git/folder.ts";
import { sight } from "../git/sightings.ts";
import { erase, vacate } from "../policy/projects.ts";
import { runErrand } from "./errand.ts";
import { describeLoss, type Loss, lossesOf } from "./losses.ts";
import { findTask, forgetTask, type Task, viewWorktree, withhold } from "./record.ts";
import { branchOf, commitOf, mainOf } from "./repositories.ts";
import { handOver, snapshotOf } from "./snapshot.ts";

export async function removeWorktree(
  gate: Gate,
  params: Params<"worktree.remove">,
): Promise<Replies["worktree.remove"]> {
  const task = findTask(gate, params);
  const inspect = async (): Promise<Loss[]> => {
    const losses = await lossesOf(gate, task).catch((error: unknown): Loss[] => [
      { what: "Work that could not be looked at", names: messageOf(error).split("\n", 1), fitsBranch: false },
    ]);
    if (losses.length > 0 && !params.discard) throw refusal(task, losses);
    return losses;
  };
  // A refusal stops nothing, if it can be helped. But only a look after the last command has ended counts.
  if (!params.discard && gate.commands.all(task.id).length > 0) await inspect();
  using _ = withhold(gate, task);
  await gate.commands.stopAll("its worktree was removed", task.id);
  const losses = await inspect();
  await vacate(gate, task.id, "its worktree was removed");

  const keepBranch = losses.length > 0;
  const saved =
    !keepBranch || (await asAgents(gate, task, () => saveOnBranch(gate, task)).catch(() => false));
  const folder = saved && losses.every(({ fitsBranch }) => fitsBranch) ? null : setAside(task);
  const warnings = await dismantle(gate, task, { keepBranch });
  const kept = keepBranch && (await commitOf(gate, mainOf(task), `refs/heads/${task.branch}`));
  return { ...viewWorktree(task), kept: { branch: kept ? task.branch : null, folder }, warnings };
}

/** Takes away whatever there is of a worktree, and returns a warning for what would not go. */
export async function dismantle(
  gate: Gate,
  task: Task,
  { keepBranch }: { keepBranch: boolean },
): Promise<string[]> {
  const { project, path, branch, gitFolder } = task;
  const warnings: string[] = [];
  const warn = (error: unknown): void => void warnings.push(`Not all was cleared away: ${messageOf(error)}`);
  await erase(gate, path);
  await rm(path, { recursive: true, force: true }).catch(warn);
  tried(() => rmdirSync(dirname(path)));
  // If the owner has pruned it, another worktree may have its place.
  if ([undefined, join(path, ".git")].includes(pathIn(join(gitFolder, "gitdir"), gitFolder)))
    tried(() => atEntry(gitFolder, (held) => rmSync(held, { recursive: true, force: true })));
  if (!keepBranch && (await commitOf(gate, mainOf(task), `refs/heads/${branch}`))) {
    const lines = [sh`git branch -q -D -- ${branch}`];
    await runErrand(gate, { in: project, purpose: `delete the branch ${branch}`, lines }).catch(warn);
  }
  forgetTask(gate, task);
  return warnings;
}

function refusal({ id }: Task, losses: Loss[]): Failure {
  const lines = losses.map((loss) => `  ${describeLoss(loss)}\n`).join("");
  return new Failure(
    "conflict",
    `${id} was not removed, as it holds work that is nowhere else.\n${lines}Run interlock worktree merge ${id}, or pass --discard, which keeps a way back.`,
  );
}

/** The commits that `work` makes hold what an agent staged, so they must not pass for the owner's. */
async function asAgents<T>(gate: Gate, { project }: Task, work: () => Promise<T>): Promise<T> {
  const footing = gate.projects.enter({ project, agent: "" });
  if (!footing.scope.grants.includes("commit")) return work();
  await prepareWork(gate, footing);
  return work().finally(() => sight(checkoutOf(gate, footing), "command"));
}

/** Commits everything on the task's branch. Where HEAD has left the branch, the commit has both as parents. */
async function saveOnBranch(gate: Gate, task: Task): Promise<boolean> {
  if (!statOf(task.path))
    return !statOf(task.gitFolder) || (await branchOf(gate, task, "HEAD")) !== undefined;
  const message = `Discarded work on ${task.name}`;
  const [{ commit }, ...submodules] = await snapshotOf(gate, task, message);
  await handOver(gate, task, submodules);
  const lines = [
    sh`ref=refs/heads/${task.branch}; work=${commit}; tip=$(git rev-parse -q --verify "$ref" || echo $work)`,
    sh`git merge-base --is-ancestor $tip $work || work=$(git commit-tree -p $work -p $tip -m ${message} $work^{tree})`,
    `git update-ref "$ref" $work`,
  ];
  await runErrand(gate, { in: task.id, purpose: "save the work", lines });
  return true;
}

/** Keeps the whole folder, with git's own state of it, under a name that no worktree can have. */
function setAside({ name, path, gitFolder }: Task): string {
  const folder = join(dirname(path), ".discarded", `${name}-${Date.now()}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (statOf(gitFolder)?.isDirectory())
    cpSync(gitFolder, join(folder, "git"), { recursive: true, verbatimSymlinks: true });
  if (statOf(path)) renameSync(path, join(folder, "files"));
  // Its .git would lead to the next worktree of this name.
  tried(() => rmSync(join(folder, "files", ".git")));
  return folder;
}
