// Git that the owner's worktree commands need, and that could start a repository's programs.
import { LIMITS } from "../../base/limits.ts";
import { escapePath } from "../../policy/path-pattern.ts";
import { allowing } from "../../policy/scope.ts";
import { OWNER } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { runLines } from "../commands/errand.ts";
import type { Gate } from "../gate.ts";
import { errandVisitor } from "../network/visitor.ts";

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

/** What the lines printed. They have the commit grant, which an agent may lack, and of the network only the broker. */
export async function runErrand(
  gate: Gate,
  { purpose, lines, sources = [], ...errand }: Errand,
): Promise<string> {
  const caller = { project: errand.in, agent: OWNER };
  const footing = gate.projects.enter(caller);
  const scope = allowing(
    footing.scope,
    sources.map((path) => `write(${escapePath(path)}/)`),
  );
  const over = new AbortController();
  const credential = gate.proxy.admit(errandVisitor(gate, caller, over.signal), over.signal);
  const running = runLines(gate, footing, { scope, settled: [] }, lines, { credential });
  const { ok, stdout, stderr } = await running.finally(() => over.abort());
  if (ok) return stdout;
  const cause = stderr.trim().slice(-LIMITS.auditTextChars) || "it was stopped";
  throw new Failure("unavailable", `Git could not ${purpose}: ${cause}\nMend that, and try again.`);
}
