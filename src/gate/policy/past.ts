// Calls from the audit log, judged again.
import { setImmediate as nextTurn } from "node:timers/promises";
import { decide, type Deed, type Verdict } from "../../policy/decide.ts";

import type { Policy } from "../../policy/schema.ts";
import type { Scope } from "../../policy/scope.ts";
import type { AuditEntry } from "../../wire/api.ts";
import { OWNER } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import { connectionTo } from "../network/clearance.ts";
import type { Inspection } from "../outside/inspect.ts";
import type { Footing } from "../projects.ts";
import { CUT } from "../record/audit.ts";
import type { Caller } from "../record/calls.ts";
import { run } from "../tools/run.ts";

export interface Rejudged {
  scope: Scope;
  deeds: Deed[];
  inspection?: Inspection | undefined;
  verdict: Verdict;
}

/** Judges against the files and programs as they are now. Gives nothing, if the entry does not hold the whole call. */
export function rejudger(gate: Gate, policy: Policy): (entry: AuditEntry) => Promise<Rejudged | undefined> {
  const footings = new Map<string, Footing>();
  return (entry) =>
    rejudge(gate, entry, (caller) => {
      const key = `${caller.project} ${caller.agent}`;
      const footing = footings.get(key) ?? gate.projects.enter(caller, policy);
      footings.set(key, footing);
      return footing;
    });
}

async function rejudge(
  gate: Gate,
  entry: AuditEntry,
  enter: (caller: Caller) => Footing,
): Promise<Rejudged | undefined> {
  const { project = "", agent = OWNER, tool = "", summary = "", cwd, outside, steps } = entry;
  if (agent === OWNER || (tool !== "net" && !steps) || (tool === "run" && summary.endsWith(CUT)))
    return undefined;
  await nextTurn();
  try {
    const caller = { project, agent };
    const footing = enter(caller);
    const plan =
      tool === "run" ? await run.plan({ command: summary, cwd, outside }, footing, gate, caller) : undefined;

    // What the command would destroy now is not what it would have then.
    const commands = (plan?.steps ?? []).flatMap((step): Deed[] =>
      step.kind === "outside-line" ? [{ ...step, attended: true }] : step.kind === "run" ? [step] : [],
    );
    const deeds: Deed[] =
      tool === "net"
        ? [connectionTo(summary)]
        : [{ kind: "tool", name: tool }, ...commands, ...(steps ?? [])];
    return {
      scope: footing.scope,
      deeds,
      inspection: plan?.inspection,
      verdict: decide(footing.scope, deeds),
    };
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/** Calls that must get the same verdict have the same key. */
export function keyOf({ project, agent, tool, summary, cwd, outside, steps }: AuditEntry): string {
  return JSON.stringify([project, agent, tool, summary, cwd, outside, steps]);
}
