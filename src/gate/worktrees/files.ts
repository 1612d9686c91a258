// What the owner wants in every new worktree: untracked files, such as .env, and what a set-up command makes.
import {
  createReadStream,
  createWriteStream,
  lutimesSync,
  mkdirSync,
  readlinkSync,
  symlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parsePathPattern } from "../../policy/path-pattern.ts";
import type { Params } from "../../wire/api.ts";
import { OWNER, projectOf } from "../../wire/names.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import { aliasesOf } from "../files/guards.ts";
import { openFile } from "../files/open.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { changePolicy } from "../policy/change.ts";
import { projectIn } from "../projects.ts";
import type { Task } from "./record.ts";
import { mainOf, mustAsk, type Repository } from "./repositories.ts";

export function setWorktreeSetup(
  gate: Gate,
  { command, ...where }: Params<"worktree.setup">,
): string | undefined {
  const name = projectOf(gate.projects.find(where));
  if (command !== undefined)
    changePolicy(gate, name, `worktree setup ${command}`, (edit) =>
      edit.set(["projects", name, "worktreeSetup"], command.trim() || undefined),
    );
  return projectIn(gate.policy.current(), name).worktreeSetup;
}

export function setWorktreeFiles(gate: Gate, params: Params<"worktree.files">): string[] {
  const name = projectOf(gate.projects.find(params));
  const before = projectIn(gate.policy.current(), name).worktreeFiles;
  const unknown = params.remove.find((pattern) => !before.includes(pattern));
  if (unknown !== undefined)
    throw new Failure("not_found", `${unknown} is not on the list.\nSee: interlock worktree files`);
  if (params.add.length + params.remove.length === 0) return before;
  const after = [...new Set([...before, ...params.add.map(checkedCopyPattern)])].filter(
    (pattern) => !params.remove.includes(pattern),
  );
  changePolicy(gate, name, `worktree files ${after.join(" ")}`, (edit) =>
    edit.set(["projects", name, "worktreeFiles"], after),
  );
  return after;
}

/** The untracked files of a checkout that the owner's list names. A pattern starts at the top. */
export async function listedIn(gate: Gate, { project }: Task, top: Repository): Promise<string[]> {
  const { worktreeFiles } = projectIn(gate.policy.current(), project);
  if (worktreeFiles.length === 0) return [];
  const patterns = worktreeFiles.map((pattern) => `--exclude=/${pattern.replace(/^\.?\//, "")}`);
  return mustAsk(gate, top, "ls-files", "-z", "--others", "--ignored", ...patterns);
}

/** Returns a warning for each file that was left out. No agent is in the worktree yet. */
export async function copyListed(gate: Gate, task: Task): Promise<string[]> {
  const { scope, workspace } = gate.projects.enter({ project: task.project, agent: OWNER });
  const names = await listedIn(gate, task, mainOf(task));
  if (names.length === 0) return [];
  const tree = await workspace.tree().fresh();
  const warnings: string[] = [];
  for (const name of names) {
    const source = join(task.main, name);
    // A rule on a link binds what it leads to, but the link may not be in the worktree.
    const [link] = aliasesOf(scope, tree, source);
    try {
      if (link) throw new Error(`it is guarded only through the link ${link}`);
      await copy(source, join(task.path, name), name);
      lutimesSync(join(task.path, name), new Date(), new Date(task.createdAt));
    } catch (error) {
      warnings.push(`${name} was not copied: ${messageOf(error).split("\n")[0]}`);
    }
  }
  return warnings;
}

/** A copy is dated as its worktree is, until somebody writes to it. */
export function isUntouchedCopy({ createdAt }: Task, path: string): boolean {
  return Math.round(statOf(path)?.mtimeMs ?? 0) === Date.parse(createdAt);
}

/** No link is followed at either end: an agent may have made it. */
async function copy(source: string, target: string, name: string): Promise<void> {
  if (realPath(target) !== target || statOf(target))
    throw new Error("the branch has a file or a link in its place");
  mkdirSync(dirname(target), { recursive: true });
  if (statOf(source)?.isSymbolicLink()) return symlinkSync(readlinkSync(source), target);
  const { fd, stats } = openFile(source, name);
  await pipeline(
    createReadStream("", { fd }),
    createWriteStream(target, { flags: "wx", mode: stats.mode & 0o777 }),
  );
}

export function checkedCopyPattern(pattern: string): string {
  try {
    if (/^([/~]|$)|(^|\/)\.\.(\/|$)/.test(pattern)) throw new Error("give a path inside the project");
    return parsePathPattern(pattern);
  } catch (error) {
    throw new Failure(
      "invalid_input",
      `${pattern}: ${messageOf(error)}.\nSee: interlock worktree files --help`,
    );
  }
}
