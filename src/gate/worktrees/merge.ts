// worktree merge. The merge is worked out apart from any checkout, and the project only fast-forwards to it.
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import type { Params, Replies } from "../../wire/api.ts";
import { OWNER } from "../../wire/names.ts";
import { Failure, messageOf, type Result } from "../../wire/result.ts";
import { ownersVerdict, undoChange } from "../changes/take-back.ts";
import { launch } from "../commands/launch.ts";
import { GIT, GIT_VARIABLES, sh } from "../commands/errand.ts";
import { failed } from "../failures.ts";
import { accessTo, aliasFinder } from "../files/guards.ts";
import type { Gate } from "../gate.ts";
import { newId } from "../record/calls.ts";
import { runErrand } from "./errand.ts";
import { describeLoss, lossesOf, unfinishedIn } from "./losses.ts";
import { findTask, type Task, viewWorktree } from "./record.ts";
import { ask, branchOf, commitOf, mainOf, repositoriesOf } from "./repositories.ts";
import { COMMIT_TREE, handOver, type Snapshot, snapshotOf } from "./snapshot.ts";

export async function mergeWorktree(
  gate: Gate,
  params: Params<"worktree.merge">,
): Promise<Replies["worktree.merge"]> {
  const task = findTask(gate, params);
  const { into = task.base, message = `Work on ${task.name}` } = params;
  const before = await tipToMergeInto(gate, task, into);
  const [work, ...submodules] = await snapshotOf(gate, task, message);
  const commit = await combine(gate, task, into, before, work.commit);
  const paths = await pathsToChange(gate, task, before, commit);
  await handOver(gate, task, submodules);
  if (commit !== before) {
    const { code, exitCode, text, change } = await fastForward(gate, task, commit);
    if (code !== "ok" || exitCode !== 0) {
      if (change) await undoChange(gate, { id: change, paths: [], cwd: task.main, preview: false }, () => {});
      throw new Failure(
        "conflict",
        `${task.id} was not merged: ${text.trim()}\nIf your own edits in ${task.main} are in the way, commit or stash them, and merge again.`,
      );
    }
  }
  const moved = submodules.some(({ prefix }) => paths.includes(prefix.slice(0, -1)));
  const warnings = [
    ...(moved ? [`Submodules moved. In ${task.main}, run: git submodule update --recursive`] : []),
    ...(await settle(gate, task, [work, ...submodules]).catch((error: unknown) => [messageOf(error)])),
  ];
  return { ...viewWorktree(task), into, commit, paths, warnings };
}

async function tipToMergeInto(gate: Gate, task: Task, into: string): Promise<string> {
  const { id, path, branch, main } = task;
  gate.projects.enter({ project: id, agent: OWNER });
  const [unfinished] = (await repositoriesOf(gate, task)).flatMap(unfinishedIn);
  if (unfinished)
    throw new Failure("conflict", `${id} is in the middle of ${unfinished}.\nFinish or abort it in ${path}.`);
  if ((await branchOf(gate, task, "HEAD")) !== branch) {
    throw new Failure(
      "conflict",
      `${id} has left its branch, ${branch}.\nIn ${path}, switch back to it and merge in what you want to keep.`,
    );
  }
  const current = await branchOf(gate, mainOf(task), "HEAD");
  const tip = current === into && (await commitOf(gate, mainOf(task), `refs/heads/${into}`));
  if (tip) return tip;
  throw new Failure(
    "conflict",
    `${id} merges into ${into}, but ${main} is on ${current ?? "no branch"}.\nSwitch to ${into} there${current ? `, or pass --into ${current}` : ""}.`,
  );
}

/** A commit that holds both. */
async function combine(gate: Gate, task: Task, into: string, ours: string, theirs: string): Promise<string> {
  if (await ask(gate, task, "merge-base", "--is-ancestor", theirs, ours)) return ours;
  if (await ask(gate, task, "merge-base", "--is-ancestor", ours, theirs)) return theirs;
  const run = (purpose: string, line: string): Promise<string> =>
    runErrand(gate, { in: task.id, purpose, lines: [line] });
  const output = await run(
    "work out the merge, which needs git 2.38 or later",
    sh`git merge-tree --write-tree -z --name-only --no-messages ${ours} ${theirs} && printf clean || [ $? = 1 ]`,
  );
  const [tree = "", ...names] = output.split("\0");
  if (names.pop() !== "clean") {
    throw new Failure(
      "conflict",
      `${describeLoss({ what: `${task.id} conflicts with ${into}, so nothing was changed`, names })}\nIn ${task.path}, commit the work, run git merge ${into} and resolve the conflicts. Then merge again.`,
    );
  }
  const message = `Merge branch '${task.branch}' into ${into}`;
  return (
    await run("commit the merge", `${COMMIT_TREE} ${sh`-p ${ours} -p ${theirs} -m ${message} ${tree}`}`)
  ).trim();
}

/**
 * A denied or protected file cannot be changed in the sandbox, and git would find that out only half-way.
 * Nor may it come in unseen: with the commit grant, an agent can commit a file that it could not write.
 */
async function pathsToChange(gate: Gate, task: Task, before: string, after: string): Promise<string[]> {
  const lines = [sh`git diff-tree -r -z --name-only --ignore-submodules=none ${before} ${after}`];
  const paths = (await runErrand(gate, { in: task.id, purpose: "list the changes", lines }))
    .split("\0")
    .slice(0, -1);
  const { scope, workspace } = gate.projects.enter({ project: task.project, agent: OWNER });
  const aliasesOf = aliasFinder(scope, await workspace.tree().fresh(), scope.root);
  const names = paths.filter((name) => {
    const path = join(task.main, name);
    return accessTo(scope, path, false, aliasesOf(path)) !== "write";
  });
  if (names.length === 0) return paths;
  throw new Failure(
    "not_authorized",
    `${describeLoss({ what: `${task.id} changes denied or protected files, so nothing was changed`, names })}\nLook at the changes. To take them, commit in ${task.path}, and run git merge ${task.branch} yourself.`,
  );
}

/** The one step that touches the project's files. It is a recorded call, like any command. */
async function fastForward(gate: Gate, { id, project }: Task, commit: string): Promise<Result> {
  const call = { id: newId(), project, agent: OWNER, tool: "run" };
  const footing = gate.projects.enter(call);
  const command = `${GIT_VARIABLES} ${GIT} merge -q --ff-only --no-autostash --no-overwrite-ignore ${commit}`;
  const title = `worktree merge ${id}`;
  const job = { command, title, cwd: footing.scope.root, timeoutMs: LIMITS.commandMs, background: false };
  gate.calls.start(call, ownersVerdict(title));
  const running = launch(gate, footing, { scope: footing.scope, settled: [] }, call, job);
  return gate.calls.finish(call, await running.catch((error: unknown) => failed(gate, error)));
}

/** Puts the worktree on the commits that were made of its work, and tells what they do not hold. */
async function settle(gate: Gate, task: Task, snapshots: Snapshot[]): Promise<string[]> {
  const lines = snapshots
    .filter(({ head, commit }) => head !== commit)
    .flatMap(({ path, head, commit }) => [
      sh`git -C ${path} update-ref HEAD ${commit} ${head}`,
      sh`git -C ${path} reset -q`,
    ]);
  if (lines.length > 0)
    await runErrand(gate, { in: task.id, purpose: "bring the worktree up to date", lines });
  return (await lossesOf(gate, task)).map((loss) => `Still only in the worktree. ${describeLoss(loss)}`);
}
