// The deciding function. Every call, mount, connection and dry run is judged here and nowhere else.
import { byRule, type Finding, hidden, matching, miss, strictest, unruled } from "./finding.ts";
import { addressOf, isSocket, patternFor } from "./net-pattern.ts";
import { barToLeaving, type OutsideLine, judgeLine } from "./outside/line.ts";
import { underStance, withNobodyThere } from "./outside/settings.ts";
import { isWithin } from "./path-pattern.ts";
import { judgePath } from "./paths.ts";
import type { NetStep, RunStep, Step } from "./rule.ts";
import type { Scope } from "./scope.ts";
import { amountsToRoot } from "./services.ts";

/** Leave to act, within a scope. The sandbox is built from it, so nothing can run without one. */
export interface Permit {
  scope: Scope;
  /** The questions that the owner said yes to. */
  settled: readonly Finding[];
  /** Leave to run on the machine itself, with the ids of the rules that gave it. */
  outside?: { rules: string[] };
}

/** A cause to ask that no rule could name, such as the loss of a file that undo does not cover. */
export interface Doubt {
  kind: "doubt";
  subject: string;
  cause: string;
}

/** All that a call can be judged by. */
export type Deed = Exclude<Step, { kind: "outside" }> | Doubt | OutsideLine;

export type Verdict = Pick<Finding, "rule" | "reason"> & { findings: readonly Finding[] } & (
    | { effect: "allow"; permit: Permit }
    | { effect: "ask" }
    | { effect: "deny" }
  );

const ROUTINE: Finding = {
  effect: "allow",
  rule: null,
  reason: "No rule stops it. A command runs in the sandbox, where the rules on paths and domains still hold.",
};

/**
 * Deny beats ask, and ask beats allow. `approved` holds the reasons that the owner was shown and
 * agreed to: it settles those questions, and no others, and never a denial.
 */
export function decide(scope: Scope, deeds: readonly Deed[], approved: readonly string[] = []): Verdict {
  const outside = deeds.find((deed) => deed.kind === "outside-line");
  const leaving = outside && judgeLine(scope, outside);
  const all = [...deeds.flatMap((deed) => judge(scope, deed)), ...(leaving?.findings ?? [])];
  const settled = all.filter((finding) => finding.effect === "ask" && approved.includes(finding.reason));
  const open = settled.length > 0 ? all.filter((finding) => !settled.includes(finding)) : all;
  const findings = outside?.attended === false ? withNobodyThere(scope.outside, open) : open;

  const { effect, rule, reason } = strictest(findings) ?? ROUTINE;
  if (effect !== "allow") return { effect, rule, reason, findings };
  if (!leaving) return { effect, rule, reason, findings, permit: { scope, settled } };
  if (leaving.confined) return { ...leaving.confined, effect, findings, permit: { scope, settled } };
  const rules = leaving.findings.flatMap((finding) => (finding.effect === "allow" && finding.ruleId) || []);
  return { effect, rule, reason, findings, permit: { scope, settled, outside: { rules } } };
}

function judge(scope: Scope, deed: Deed): Finding[] {
  switch (deed.kind) {
    case "tool":
      return matching(scope.rules.tool, [deed]).map((rule) => byRule(rule, `The ${deed.name} tool`));
    case "run":
      return judgeCommand(scope, deed);
    case "net":
      return judgeConnection(scope, deed);
    case "doubt":
      return [unruled("ask", deed.subject, deed.cause)];
    case "outside-line":
      return [];
    default:
      return judgePath(scope, deed);
  }
}

function judgeCommand(scope: Scope, step: RunStep): Finding[] {
  const found = matching(scope.rules.run, [step]).map((rule) => byRule(rule, step.subject ?? "This command"));
  return (found.length > 0 ? found : [ROUTINE]).map((finding) => ({ ...finding, part: step }));
}

function judgeConnection(scope: Scope, step: NetStep): Finding[] {
  const subject = `Connecting to ${addressOf(step)}`;
  const rules = matching(scope.rules.net, [step]);
  if (isSocket(step.host) && scope.sealed.some((folder) => isWithin(folder, step.host)))
    return [unruled("deny", subject, "it is Interlock's own")];
  const findings = rules.map((rule) => byRule(rule, subject));
  if (amountsToRoot(step))
    findings.unshift(judgeLeaving(scope, `${subject}, which counts as leaving the sandbox,`));
  if (step.local && !rules.some((rule) => rule.names === step.host)) {
    const mend = `interlock rule add allow '${patternFor(step)}' --project ${scope.project}`;
    return [
      ...findings,
      unruled(
        "deny",
        subject,
        `a ${isSocket(step.host) ? "socket" : "private address"} needs a rule that names it (the owner can run: ${mend})`,
      ),
    ];
  }
  return rules.length > 0 ? findings : [...findings, unruled("ask", subject, "no rule covers it")];
}

/** No rule is leave for it, since whatever a command starts could use it. */
function judgeLeaving(scope: Scope, subject: string): Finding {
  const cause = "its clients can do all that the owner can";
  const asked = (scope.outside.ask === "always" ? hidden : miss)(subject, cause);
  return barToLeaving(scope, subject) ?? underStance(scope.outside, asked);
}
