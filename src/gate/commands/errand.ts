// A short command of the host's own, in the sandbox. It is no call: no agent sees it, and undo does not record it.
import { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { LIMITS } from "../../base/limits.ts";
import { SYSTEM_PATH } from "../../base/places.ts";
import { quoted } from "../../base/quoted.ts";
import type { Permit } from "../../policy/decide.ts";
import type { Gate } from "../gate.ts";
import type { Footing } from "../projects.ts";
import type { Mount, Process } from "../sandbox/sandbox.ts";
import { settingOf } from "../sandbox/setting.ts";

/** With these, git heeds nothing that an agent can write, and starts no hook. */
export const GIT_VARIABLES = `PATH=${SYSTEM_PATH}:"$PATH" GIT_CONFIG_GLOBAL=/dev/null`;
export const GIT = "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c maintenance.auto=false";

/** A line of shell in which each value is one word, and a list is several. */
export function sh(parts: TemplateStringsArray, ...values: (string | string[])[]): string {
  return String.raw({ raw: parts }, ...values.map((value) => [value].flat().map(quoted).join(" ")));
}

interface Errand {
  ok: boolean;
  stdout: string;
  stderr: string;
}

interface Reach {
  /** For the proxy. */
  credential: string;
  limitMs?: number;
  /** Hides the private home and /tmp. */
  homeless?: boolean;
}

/** The first line that fails ends it. */
export async function runLines(
  gate: Gate,
  footing: Footing,
  permit: Permit,
  lines: string[],
  { credential, limitMs = LIMITS.commandMs, homeless }: Reach,
): Promise<Errand> {
  const { sandbox, layout, env } = await settingOf(gate, footing, permit, credential);
  const hidden = homeless ? [sandbox.inside.home, sandbox.inside.tmp] : [];
  layout.mounts.unshift(...hidden.map((path): Mount => ({ path, folder: true, access: "hidden" })));
  const process = await sandbox.start({
    command: bareLine(lines),
    cwd: permit.scope.root,
    env,
    layout,
    apart: true,
  });
  return outputOf(gate, process, limitMs);
}

export function bareLine(lines: string[]): string {
  return ["set -eo pipefail", `export ${GIT_VARIABLES}`, `git() { command ${GIT} "$@"; }`, ...lines].join(
    "\n",
  );
}

export async function outputOf(gate: Gate, process: Process, limitMs: number): Promise<Errand> {
  const stop = (): void => process.kill("SIGKILL");
  const over = AbortSignal.any([gate.closing, AbortSignal.timeout(limitMs)]);
  over.addEventListener("abort", stop);
  const [exitCode, stdout = "", stderr = ""] = await Promise.all([
    process.ended.finally(() => over.removeEventListener("abort", stop)),
    ...process.output.map((fd) => text(new Socket({ fd, readable: true, writable: false }))),
  ]);
  return { ok: exitCode === 0, stdout, stderr };
}
