// worktree new
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Params, Replies } from "../../wire/api.ts";
import { OWNER, projectOf } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { sh } from "../commands/errand.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { projectIn } from "../projects.ts";
import { runErrand } from "./errand.ts";
import { copyListed } from "./files.ts";
import { recordTask, type Task, viewWorktree, withhold } from "./record.ts";
import { dismantle } from "./remove.ts";
import {
  ask,
  branchOf,
  commitOf,
  entriesOf,
  mainOf,
  type Repository,
  repositoriesOf,
  sourcesOf,
} from "./repositories.ts";
import { sharedFolder } from "./scope.ts";

interface Checkout {
  lines: string[];
  warnings: string[];
}

/** The record comes first, so that `worktree rm` can clear away what a crash leaves. */
export async function createWorktree(
  gate: Gate,
  params: Params<"worktree.new">,
): Promise<Replies["worktree.new"]> {
  const { task, start } = await plan(gate, params);
  const { id, path, branch, gitFolder } = task;
  const [, ...sources] = await sourcesOf(gate, task);
  const submodules = await submodulesOf(gate, mainOf(task), start, sources);
  gate.backend();

  using _ = withhold(gate, task);
  recordTask(gate, task);
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    // Only a file that exists can be guarded, so config.worktree is made now.
    const add = [
      sh`git --git-dir=${sharedFolder(task)} --work-tree=. worktree add -q --no-checkout --lock -b ${branch} ${path} ${start}`,
      sh`: >> ${gitFolder}/config.worktree`,
    ];
    await runErrand(gate, { in: id, purpose: "add the worktree", lines: add });
    await repositoriesOf(gate, task);
    await runErrand(gate, {
      in: id,
      purpose: "check out the files",
      lines: ["git reset -q --hard --no-recurse-submodules", ...submodules.lines],
      sources: sources.map((source) => source.gitFolder),
    });
    const warnings = [...submodules.warnings, ...(await copyListed(gate, task)), ...unguarded(gate, task)];
    return { ...viewWorktree(task), warnings };
  } catch (error) {
    await dismantle(gate, task, { keepBranch: false });
    throw error;
  }
}

async function plan(gate: Gate, params: Params<"worktree.new">): Promise<{ task: Task; start: string }> {
  const { name, from = "HEAD" } = params;
  const project = projectOf(gate.projects.find(params));
  const { project: settings, scope } = gate.projects.enter({ project, agent: OWNER });
  const id = `${project}/${name}`;
  const path = realPath(join(gate.places.worktrees, project, name));
  const shared = scope.gitFolders[0] ?? join(scope.root, ".git");
  if (!statOf(shared)?.isDirectory()) {
    throw new Failure(
      "unavailable",
      `${scope.root} is not the top of a git repository, so it can have no worktree.\nRun git init there, and commit.`,
    );
  }
  if (path.startsWith(`${scope.root}/`)) {
    throw new Failure(
      "unavailable",
      `Worktrees would go in ${gate.places.worktrees}, inside the project.\nSet INTERLOCK_HOME or XDG_DATA_HOME to another folder.`,
    );
  }
  const createdAt = new Date().toISOString();
  const gitFolder = freeName(join(shared, "worktrees", name));
  const task = { id, name, project, main: scope.root, path, branch: name, base: "", gitFolder, createdAt };
  const main = mainOf(task);

  const taken = (what: string): Failure => new Failure("conflict", `${what} exists.\nChoose another name.`);
  if (settings.worktrees.has(name)) throw taken(`The worktree ${id}`);
  if (statOf(path)) throw taken(path);
  if (!(await ask(gate, main, "check-ref-format", "--branch", name)))
    throw new Failure("invalid_input", `Git takes no branch called ${name}.\nChoose another name.`);
  if (await commitOf(gate, main, `refs/heads/${name}`)) throw taken(`The branch ${name}`);

  const start = await commitOf(gate, main, from);
  if (!start && params.from === undefined)
    throw new Failure("not_found", `${project} has no commit to start from.\nMake one with git commit.`);
  if (!start)
    throw new Failure("not_found", `${project} has no commit called ${from}.\nPass a branch, tag or commit.`);
  const base = (await branchOf(gate, main, from)) ?? (await branchOf(gate, main, "HEAD"));
  if (!base) {
    throw new Failure(
      "conflict",
      `${project} is on no branch, so there would be none to merge into.\nPass --from BRANCH.`,
    );
  }
  return { task: { ...task, base }, start };
}

/** A sandbox guards only the files that there were when it started. */
function unguarded(gate: Gate, { project }: Task): string[] {
  if (!projectIn(gate.policy.current(), project).grants.includes("commit")) return [];
  return gate.commands
    .all(project)
    .map(
      ({ call }) =>
        `A command that was already running can change this worktree's git settings. To end it: interlock stop ${call.id}`,
    );
}

/** The folder that git will choose: it counts up from a name that is taken. */
function freeName(path: string, count = 0): string {
  const numbered = `${path}${count || ""}`;
  return statOf(numbered) ? freeName(path, count + 1) : numbered;
}

/** Each is cloned from the project's own copy. `git submodule update` would heed the repository's URLs and commands. */
async function submodulesOf(
  gate: Gate,
  outer: Repository,
  commit: string,
  sources: Repository[],
): Promise<Checkout> {
  const all: Checkout = { lines: [], warnings: [] };
  for (const { name, object, isSubmodule } of await entriesOf(gate, outer, commit)) {
    if (!isSubmodule) continue;
    const place = outer.prefix + name;
    const source = sources.find(({ prefix }) => prefix === `${place}/`);
    if (!source || !(await commitOf(gate, source, object))) {
      all.warnings.push(
        `The submodule ${place} is empty, as the project's folder lacks its commit. In the worktree, run: git submodule update --init`,
      );
      continue;
    }
    const [url] = (await ask(gate, source, "config", "--get", "remote.origin.url")) ?? [];
    const inner = await submodulesOf(gate, source, object, sources);
    all.lines.push(
      sh`git clone -q --no-checkout --no-hardlinks -- ${source.gitFolder} ./${place}`,
      sh`git -C ./${place} checkout -q --detach ${object}`,
      ...(url ? [sh`git -C ./${place} config -- remote.origin.url ${url}`] : []),
      ...(inner.lines.length > 0 ? [sh`git -C ./${place} submodule -q init || true`, ...inner.lines] : []),
    );
    all.warnings.push(...inner.warnings);
  }
  return all;
}
