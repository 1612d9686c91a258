// Turns a worktree's uncommitted work into commits, and moves no branch, index or file.
import { relative } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import { sh } from "../commands/errand.ts";
import type { Gate } from "../gate.ts";
import { runErrand } from "./errand.ts";
import { listedIn } from "./files.ts";
import type { Task } from "./record.ts";
import { commitOf, type Repository, repositoriesOf, sourcesOf } from "./repositories.ts";

export interface Snapshot extends Repository {
  head: string;
  /** HEAD itself, if nothing is uncommitted. */
  commit: string;
}

/** commit-tree does not heed commit.gpgsign by itself, and must fail where it cannot sign. */
export const COMMIT_TREE = `git commit-tree $([ "$(git config --bool commit.gpgsign)" != true ] || echo -S)`;

/** The worktree's own comes first, and names those of its submodules. */
export async function snapshotOf(
  gate: Gate,
  task: Task,
  message: string,
): Promise<[Snapshot, ...Snapshot[]]> {
  const [top, ...submodules] = await repositoriesOf(gate, task);
  const inner: Snapshot[] = [];
  for (const submodule of submodules.toReversed())
    inner.push(await take(gate, task, submodule, inner, message));
  return [await take(gate, task, top, inner, message), ...inner];
}

/** Gives the project's submodules the commits that the worktree's have made, each on a branch. */
export async function handOver(gate: Gate, task: Task, submodules: Snapshot[]): Promise<void> {
  const sources = await sourcesOf(gate, task);
  for (const { prefix, path, commit } of submodules) {
    const source = sources.find((each) => each.prefix === prefix);
    if (!source || (await commitOf(gate, source, commit))) continue;
    const branch = `refs/heads/${task.branch}-${commit.slice(0, 7)}`;
    await runErrand(gate, {
      in: task.id,
      purpose: `copy the commits of ${prefix} to the project`,
      lines: [
        sh`git --git-dir=${source.gitFolder} --work-tree=. fetch -q --no-tags --no-recurse-submodules ${path} ${commit}:${branch}`,
      ],
      sources: [source.gitFolder],
    });
  }
}

async function take(
  gate: Gate,
  task: Task,
  repository: Repository,
  taken: Snapshot[],
  message: string,
): Promise<Snapshot> {
  const { path, prefix } = repository;
  const below = taken.filter((each) => isWithin(path, each.path));
  const children = below.filter(
    (each) => !below.some((other) => other !== each && isWithin(other.path, each.path)),
  );
  const clients = (task.clientFiles ?? [])
    .filter((file) => isWithin(path, file))
    .map((file) => relative(path, file));
  const leftOut = [...clients, ...(prefix ? [] : await listedIn(gate, task, repository))];
  const paths = [".", ...leftOut.map((name) => `:(exclude,literal)${name}`)];
  const lines = [
    sh`cd ${path}; head=$(git rev-parse --verify HEAD); index=$(mktemp); trap 'rm -f "$index"' EXIT`,
    `cp -p "$(git rev-parse --git-path index)" "$index"; export GIT_INDEX_FILE=$index`,
    sh`git add -u -- ${paths}`,
    // Unlike git add, this passes over a repository that is no submodule, whose content no commit would hold.
    sh`git ls-files -z --others --exclude-standard -- ${paths} | git update-index -z --add --replace --stdin`,
    ...children.map(
      (child) => sh`git update-index --cacheinfo 160000 ${child.commit} ${relative(path, child.path)}`,
    ),
    `tree=$(git write-tree); echo $head`,
    `[ $tree = $(git rev-parse $head^{tree}) ] || ${COMMIT_TREE} ${sh`-p $head -m ${message} $tree`}`,
  ];
  const output = await runErrand(gate, { in: task.id, purpose: `commit the work in ${path}`, lines });
  const [head = "", commit = head] = output.trim().split("\n");
  return { ...repository, head, commit };
}
