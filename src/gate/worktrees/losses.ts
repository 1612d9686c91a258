// What exists only in a worktree. When in doubt, it counts.
import { isRebuildable } from "../changes/cover.ts";
import { readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { OWNER } from "../../wire/names.ts";
import { tried } from "../../wire/result.ts";
import { someOf } from "../changes/describe.ts";
import { sh } from "../commands/errand.ts";
import { accessTo } from "../files/guards.ts";
import { readWhole } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { runErrand } from "./errand.ts";
import { isUntouchedCopy, listedIn } from "./files.ts";
import type { Task } from "./record.ts";
import {
  ask,
  commitOf,
  entriesOf,
  mustAsk,
  type Repository,
  repositoriesOf,
  sourcesOf,
} from "./repositories.ts";
import { sharedFolder } from "./scope.ts";

export interface Loss {
  what: string;
  names: string[];
  /** Whether a commit on the task's branch would hold all of it. */
  fitsBranch: boolean;
}

const UNFINISHED = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

export async function lossesOf(gate: Gate, task: Task): Promise<Loss[]> {
  const repositories = statOf(task.path) ? await repositoriesOf(gate, task) : [];
  const sources = await sourcesOf(gate, task);
  const losses = [await unmerged(gate, task)];
  for (const repository of repositories) {
    losses.push(...(await filesOnlyIn(gate, task, repository, repositories)));
    losses.push({ what: "Unfinished", names: unfinishedIn(repository), fitsBranch: false });
  }
  const submodules = [...repositories.slice(1), ...storedSubmodules(join(task.gitFolder, "modules"))];
  for (const submodule of new Map(submodules.toReversed().map((each) => [each.gitFolder, each])).values())
    losses.push(await commitsOnlyIn(gate, submodule, sources));
  return losses.filter(({ names }) => names.length > 0);
}

export function describeLoss({ what, names }: Omit<Loss, "fitsBranch">): string {
  return `${what}: ${someOf(names)}`;
}

export function unfinishedIn({ prefix, gitFolder }: Repository): string[] {
  return Object.entries(UNFINISHED)
    .filter(([name]) => statOf(join(gitFolder, name)))
    .map(([, what]) => `a ${what}${prefix && ` in ${prefix}`}`);
}

/** Commits that no other branch or tag holds. One that was only pushed is not merged. */
async function unmerged(gate: Gate, task: Task): Promise<Loss> {
  const { branch, gitFolder } = task;
  const repository = statOf(gitFolder) ? task : { path: task.main, gitFolder: sharedFolder(task) };
  const candidates = [`refs/heads/${branch}`, ...(repository === task ? ["HEAD"] : [])];
  const tips = (await Promise.all(candidates.map((name) => commitOf(gate, repository, name)))).flatMap(
    (tip) => tip ?? [],
  );
  const others = [`--exclude=${branch}`, "--branches", "--tags", `--exclude=*/${branch}`, "--remotes"];
  const args = ["--no-commit-header", "--format=%h %s", ...tips, "--not", ...others, "--"];
  return {
    what: "Unmerged commits",
    names: await mustAsk(gate, repository, "rev-list", ...args),
    fitsBranch: true,
  };
}

/** The sandbox's git sees stand-ins for denied files, so the host lists names and compares those files itself. */
async function filesOnlyIn(
  gate: Gate,
  task: Task,
  repository: Repository,
  all: Repository[],
): Promise<Loss[]> {
  const { prefix, path } = repository;
  const { scope } = gate.projects.enter({ project: task.id, agent: OWNER });
  const isHidden = (name: string): boolean =>
    scope.telltales.test(join(path, name)) && accessTo(scope, join(path, name), false) === "hidden";
  const others = async (...options: string[]): Promise<string[]> =>
    mustAsk(gate, repository, "ls-files", "-z", "--others", "--exclude-standard", ...options);
  const isOwn = (name: string): boolean => {
    const original = join(task.main, prefix, name);
    return (
      !sameFile(join(path, name), original) && !(statOf(original) && isUntouchedCopy(task, join(path, name)))
    );
  };

  const status = await runErrand(gate, {
    in: task.id,
    purpose: "tell what has changed",
    lines: [
      sh`git -C ${path} --no-optional-locks status --porcelain -z --no-renames -uno --ignore-submodules=dirty`,
    ],
  });
  const lines = status.split("\0").filter(Boolean);
  const changed = lines.map((line) => line.slice(3));
  // A file that was changed again after it was staged has two versions, and a commit holds one.
  const staged = lines.some((line) => /^\S\S/.test(line));
  const listed = new Set(prefix ? [] : await listedIn(gate, task, repository));
  const untracked = (await others()).filter((name) => !listed.has(name));
  const ignored = (await others("--ignored")).filter((name) => !isRebuildable(name));
  const staysOut = (name: string): boolean => name.endsWith("/") || isHidden(name);

  const unseen: string[] = [];
  for (const { name, object, isSubmodule, overlooked } of await entriesOf(gate, repository)) {
    if (isSubmodule) {
      const known = all.some((each) => each.prefix === `${prefix}${name}/`);
      if (!known && tried(() => readdirSync(join(path, name)))?.length) unseen.push(`${name}/`);
    } else if ((overlooked || isHidden(name)) && statOf(join(path, name))?.isFile()) {
      const [now] = await mustAsk(gate, repository, "hash-object", "--no-filters", "--", name);
      if (now !== object) unseen.push(name);
    }
  }

  const named = (names: string[]): string[] =>
    [...new Set(names)]
      .filter((name) => !task.clientFiles?.includes(join(path, name)))
      .map((name) => prefix + name);
  return [
    {
      what: "Uncommitted changes",
      names: named([...changed, ...untracked.filter((name) => !staysOut(name))]),
      fitsBranch: prefix === "" && !staged,
    },
    {
      what: "Files that no commit would hold",
      names: named([...ignored, ...listed, ...untracked.filter(staysOut), ...unseen].filter(isOwn)),
      fitsBranch: false,
    },
  ];
}

async function commitsOnlyIn(gate: Gate, submodule: Repository, sources: Repository[]): Promise<Loss> {
  const commits = await mustAsk(gate, submodule, "rev-list", "--all", "--not", "--remotes", "--tags", "--");
  const tags = await mustAsk(gate, submodule, "rev-list", "--no-walk", "--tags", "--not", "--remotes", "--");
  const loss: Loss = { what: `Commits of the submodule ${submodule.prefix}`, names: [], fitsBranch: false };
  const own = new Set([...commits, ...tags]);
  for (const source of sources) {
    const found =
      own.size > 0 && (await ask(gate, source, "rev-list", "--no-walk", "--ignore-missing", ...own, "--"));
    for (const commit of found || []) own.delete(commit);
  }
  return { ...loss, names: [...own].map((commit) => commit.slice(0, 7)) };
}

/** `git submodule update` keeps data beside the worktree's index, where it outlasts the submodule's folder. */
function storedSubmodules(folder: string, prefix = ""): Repository[] {
  if (!statOf(folder)?.isDirectory()) return [];
  if (statOf(join(folder, "HEAD"))?.isFile())
    return [
      { prefix, path: folder, gitFolder: folder },
      ...storedSubmodules(join(folder, "modules"), prefix),
    ];
  return readdirSync(folder).flatMap((name) => storedSubmodules(join(folder, name), `${prefix}${name}/`));
}

function sameFile(one: string, other: string): boolean {
  const [first, second] = [one, other].map((path) =>
    tried(() =>
      statOf(path)?.isSymbolicLink() ? readlinkSync(path, "buffer") : readWhole(path, path)?.bytes,
    ),
  );
  return first !== undefined && second !== undefined && first.equals(second);
}
