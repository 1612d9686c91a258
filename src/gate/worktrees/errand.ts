// Git that the owner's worktree commands need, and that could start a repository's programs.
// It runs in the sandbox, with no network, and is no call: an agent cannot see it, and undo does not record it.
import { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { LIMITS } from "../../base/limits.ts";
import { SYSTEM_PATH } from "../../base/places.ts";
import { escapePath } from "../../policy/path-pattern.ts";
import { allowing } from "../../policy/scope.ts";
import { Failure } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { OWNER } from "../projects.ts";
import { environmentOf } from "../sandbox/environment.ts";
import { layoutOf } from "../sandbox/layout.ts";

export interface Errand {
  /** The project or worktree to run in. */
  in: string;
  /** Completes "Git could not". */
  purpose: string;
  /** The first that fails ends the errand. */
  lines: string[];
  /** The git folders of the project's submodules, which may lie in its own folder. */
  sources?: string[];
}

/** An errand has the commit grant, which an agent may lack. So git heeds nothing that such an agent can write. */
export const GIT_VARIABLES = `PATH=${SYSTEM_PATH}:"$PATH" GIT_CONFIG_GLOBAL=/dev/null`;
export const GIT = "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c maintenance.auto=false";

/** A line of shell in which each value is one word, and a list is several. */
export function sh(parts: TemplateStringsArray, ...values: (string | string[])[]): string {
  const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
  return String.raw({ raw: parts }, ...values.map((value) => [value].flat().map(quoted).join(" ")));
}

/** What the lines printed. */
export async function runErrand(
  gate: Gate,
  { purpose, lines, sources = [], ...errand }: Errand,
): Promise<string> {
  const { project, workspace, scope: own } = gate.projects.enter({ project: errand.in, agent: OWNER });
  const scope = sources.reduce((wider, path) => allowing(wider, "write", `write(${escapePath(path)}/)`), own);
  const sandbox = await workspace.sandbox(gate.backend);
  const bare = await layoutOf({ scope, settled: [] }, workspace, project.searchPath);
  const { mounts, config } = await workspace.gitView.of(bare.mounts, sandbox.inside.support);
  const preamble = ["set -eo pipefail", `export ${GIT_VARIABLES}`, `git() { command ${GIT} "$@"; }`];
  const process = await sandbox.start({
    command: [...preamble, ...lines].join("\n"),
    cwd: scope.root,
    env: environmentOf(project, sandbox, config, "none:none"),
    layout: { ...bare, mounts: mounts.filter(({ path }) => statOf(path)) },
    apart: true,
  });

  const stop = (): void => process.kill("SIGKILL");
  const over = AbortSignal.any([gate.closing, AbortSignal.timeout(LIMITS.commandMs)]);
  over.addEventListener("abort", stop);
  const [exitCode, stdout = "", stderr = ""] = await Promise.all([
    process.ended.finally(() => over.removeEventListener("abort", stop)),
    ...process.output.map((fd) => text(new Socket({ fd, readable: true, writable: false }))),
  ]);
  if (exitCode === 0) return stdout;
  const cause = stderr.trim().slice(-LIMITS.auditTextChars) || "it was stopped";
  throw new Failure("unavailable", `Git could not ${purpose}: ${cause}\nMend that, and try again.`);
}
