// The deciding function. Every call, mount, connection and dry run is judged here and nowhere else.
import type { Effect, Grant } from "../wire/api.ts";
import { inRepositoryData, nameInRepository } from "./git-paths.ts";
import { patternFor } from "./net-pattern.ts";
import { comparable, isWithin } from "./path-pattern.ts";
import type { CompiledRule, NetStep, PathStep, Step } from "./rule.ts";
import type { Scope } from "./scope.ts";

export interface Finding {
  effect: Effect;
  /** The pattern that decided, if a rule did. */
  rule: string | null;
  reason: string;
}

/** Leave to act, within a scope. The sandbox is built from it, so nothing can run without one. */
export interface Permit {
  scope: Scope;
  /** The questions that the owner said yes to. */
  settled: readonly Finding[];
}

/** A cause to ask that no rule could name, such as the loss of a file that undo does not cover. */
export interface Doubt {
  kind: "doubt";
  subject: string;
  cause: string;
}

export type Verdict =
  | (Finding & { effect: "allow"; permit: Permit })
  | (Finding & { effect: "ask"; questions: readonly Finding[] })
  | (Finding & { effect: "deny" });

const STRICTNESS = { allow: 0, ask: 1, deny: 2 };
const VERBS = { allow: "is allowed", ask: "needs the owner's approval", deny: "is denied" };
const ROUTINE: Finding = {
  effect: "allow",
  rule: null,
  reason: "No rule stops it. A command runs in the sandbox, where the rules on paths and domains still hold.",
};

/**
 * Deny beats ask, and ask beats allow. `approved` holds the reasons that the owner was shown and
 * agreed to: it settles those questions, and no others, and never a denial.
 */
export function decide(
  scope: Scope,
  steps: readonly (Step | Doubt)[],
  approved: readonly string[] = [],
): Verdict {
  const all = steps.flatMap((step) => judge(scope, step));
  const settled = all.filter((finding) => finding.effect === "ask" && approved.includes(finding.reason));
  const findings = all.filter((finding) => !settled.includes(finding));
  const { effect, rule, reason } = strictest(findings) ?? ROUTINE;
  if (effect === "allow") return { effect, rule, reason, permit: { scope, settled } };
  if (effect === "deny") return { effect, rule, reason };
  return { effect, rule, reason, questions: findings.filter((finding) => finding.effect === "ask") };
}

function judge(scope: Scope, step: Step | Doubt): Finding[] {
  switch (step.kind) {
    case "tool":
      return matching(scope.rules.tool, [step], () => `The ${step.name} tool`);
    case "run":
      return matching(scope.rules.run, [step], () => "This command");
    case "net":
      return judgeConnection(scope, step);
    case "doubt":
      return [{ effect: "ask", rule: null, reason: `${step.subject} ${VERBS.ask}: ${step.cause}.` }];
    case "read":
    case "write":
      return judgePath(scope, step);
  }
}

function judgePath(scope: Scope, { kind, path, aliases = [] }: PathStep): Finding[] {
  const subject = (): string => `${kind === "read" ? "Reading" : "Writing"} ${shown(scope, path)}`;
  const own = kind === "read" ? scope.sealed : [...scope.sealed, ...scope.frozen];
  if (own.some((folder) => isWithin(folder, path))) return [denial(subject(), "it is Interlock's own")];

  const name = nameInRepository(scope, path);
  const lacking = grantsFor(kind, name).find((grant) => !scope.grants.includes(grant));
  if (lacking) {
    const mend = `interlock project grant ${scope.project} ${lacking}`;
    return [denial(subject(), `the project lacks the ${lacking} grant (the owner can run: ${mend})`)];
  }

  const real: PathStep = { kind, path: comparable(name) };
  const { read, write } = scope.rules;
  const inside = isWithin(scope.root, name);
  // Leave to write is leave to read.
  const openers = inside
    ? []
    : [...write, ...(kind === "read" ? read : [])].filter((rule) => opens(rule, real));
  const opener = openers.find((rule) => rule.effect === "allow") ?? openers[0];
  if (!inside && !opener) return [denial(subject(), "it is outside the project")];

  // What may not be read may not be overwritten either.
  const limits = [...read, ...(kind === "write" ? write : [])].filter((rule) => rule.effect !== "allow");
  const names = [real, ...aliases.map((alias) => ({ kind, path: comparable(alias) }))];
  return [...matching(limits, names, subject), ...(opener ? [byRule(opener, subject())] : [])];
}

/** Whether a rule singles out writing to this path, whatever the grants and the rules on reading say. */
export function isProtected(scope: Scope, path: string): boolean {
  const name = nameInRepository(scope, path);
  if (!scope.telltales.test(name)) return false;
  const step: PathStep = { kind: "write", path: comparable(name) };
  return scope.rules.write.some((rule) => rule.effect !== "allow" && rule.matches(step));
}

/** Outside the project, only a rule that names the place opens it. The folder that it starts from can be listed. */
function opens(rule: CompiledRule, step: PathStep): boolean {
  if (rule.effect === "deny" || rule.names === undefined) return false;
  const base = comparable(rule.names);
  return (
    isWithin(base, step.path) && (rule.matches(step) || (step.kind === "read" && step.path === `${base}/`))
  );
}

function grantsFor(kind: PathStep["kind"], path: string): Grant[] {
  if (kind === "read") return ["read"];
  return inRepositoryData(path) ? ["read", "write", "commit"] : ["read", "write"];
}

function judgeConnection(scope: Scope, step: NetStep): Finding[] {
  const subject = `Connecting to ${step.host}:${step.port}`;
  const rules = scope.rules.net.filter((rule) => rule.matches(step));
  const findings = rules.map((rule) => byRule(rule, subject));
  if (step.local && !rules.some((rule) => rule.names === step.host)) {
    const mend = `interlock rule add allow '${patternFor(step)}' --project ${scope.project}`;
    return [
      ...findings,
      denial(subject, `a private address needs a rule that names it (the owner can run: ${mend})`),
    ];
  }
  if (findings.length > 0) return findings;
  return [{ effect: "ask", rule: null, reason: `${subject} ${VERBS.ask}: no rule covers it.` }];
}

function matching(rules: readonly CompiledRule[], steps: readonly Step[], subject: () => string): Finding[] {
  return rules
    .filter((rule) => steps.some((step) => rule.matches(step)))
    .map((rule) => byRule(rule, subject()));
}

function byRule({ effect, pattern, reason }: CompiledRule, subject: string): Finding {
  const because = reason ? `: ${reason}` : "";
  return { effect, rule: pattern, reason: `${subject} ${VERBS[effect]} by the rule ${pattern}${because}.` };
}

function denial(subject: string, cause: string): Finding {
  return { effect: "deny", rule: null, reason: `${subject} ${VERBS.deny}: ${cause}.` };
}

function strictest(findings: readonly Finding[]): Finding | undefined {
  return findings.reduce<Finding | undefined>(
    (worst, next) => (worst && STRICTNESS[worst.effect] >= STRICTNESS[next.effect] ? worst : next),
    undefined,
  );
}

/** A path as people see it: relative if it is in the project. */
export function shown({ root }: Pick<Scope, "root">, path: string): string {
  return isWithin(root, path) ? path.slice(root.length + 1) || "." : path;
}
