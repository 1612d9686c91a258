// Judges a line that would run outside the sandbox. Every program in it needs leave, and so does every variable that changes one.
import { byRule, type Finding, hidden, miss, type Part, unruled } from "../finding.ts";
import { judgePath, lacksGrant, shown } from "../paths.ts";
import { candidates } from "../rule-index.ts";
import type { PathStep } from "../rule.ts";
import type { Scope } from "../scope.ts";
import type { Obscurity, Setting } from "../shell/line.ts";
import { fitsSetting } from "./pattern.ts";
import { judgeProgram, type Program, type Ruling, subjectOf } from "./program.ts";
import { underStance } from "./settings.ts";

export interface OutsideLine {
  kind: "outside-line";
  programs: readonly Program[];
  redirects: readonly PathStep[];
  doubts: readonly Obscurity[];
  /** Why this machine has no sandbox, if it has none. */
  noSandbox: string | undefined;
  /** Whether anybody is there to answer a request. */
  attended: boolean;
}

export interface LineRuling {
  findings: Finding[];
  /** Why it is to run in the sandbox after all. */
  confined?: Pick<Finding, "rule" | "reason">;
}

const SUBJECT = "Running this outside the sandbox";
const ONLY_READS = "It only reads and filters what the sandbox can see, so it runs there.";
const READS_MORE =
  "It could read a file that the rules keep from it, so it runs in the sandbox, where they hold.";

export function judgeLine(scope: Scope, outside: OutsideLine): LineRuling {
  const { programs, redirects, doubts, noSandbox } = outside;
  const { security, ask } = scope.outside;
  const refusal = barToLeaving(scope, SUBJECT);
  if (refusal)
    return { findings: [{ ...refusal, reason: [noSandbox, refusal.reason].filter(Boolean).join(" ") }] };

  const rulings = programs.map((program) => judgeProgram(scope, program));
  const line = [
    ...rulings.flatMap(({ findings }) => findings),
    ...settingsIn(programs).map((setting) => judgeSetting(scope, setting, rulings)),
    ...redirects.flatMap((step) => judgeRedirect(scope, step)),
    ...doubts.map(judgeDoubt),
  ].map((finding) => underStance(scope.outside, finding));
  const hazards = rulings
    .flatMap((ruling) => ruling.hazards)
    .map((finding) => underStance(scope.outside, finding));
  const always: Finding[] =
    ask === "always" ? [{ ...unruled("ask", SUBJECT, "ask is always"), cause: "always" }] : [];

  const confinable =
    noSandbox === undefined && rulings.every(({ confinable: each }) => each) && line.every(isAllowed);
  const onlyTables = security !== "full" && rulings.every(({ rule }) => !rule);
  if (!confinable || (hazards.every(isAllowed) && !onlyTables))
    return { findings: [...line, ...hazards, ...always] };
  return {
    findings: [...line, ...always],
    confined: { rule: null, reason: onlyTables ? ONLY_READS : READS_MORE },
  };
}

/** What keeps everything in the sandbox, whatever the rules say. */
export function barToLeaving(scope: Scope, subject: string): Finding | undefined {
  if (scope.outside.security === "deny") return unruled("deny", subject, "security is deny");
  return scope.grants.includes("terminal") ? undefined : lacksGrant(scope, subject, "terminal");
}

/** The variables that some program of the line is started with. */
export function settingsIn(programs: readonly Program[]): Setting[] {
  const all = programs.flatMap(({ role, settings }) => (role === "builtin" ? [] : settings));
  return all.length === 0
    ? all
    : [...new Map(all.map((setting) => [JSON.stringify(setting), setting])).values()];
}

/** Leave for a variable is a rule of its own, or part of the rule that lets one of the line's programs out. */
export function judgeSetting(scope: Scope, setting: Setting, rulings: readonly Ruling[]): Finding {
  const subject = `Setting ${setting.name}`;
  const part: Part = {
    fields: [
      {
        text: `${setting.name}=${setting.value ?? ""}`,
        ...(setting.value === undefined && { open: "word" }),
      },
    ],
  };
  const alone = candidates(scope.rules.outside, []).filter(
    ({ effect, outside }) => effect === "allow" && !outside?.program,
  );
  const rule = [...alone, ...rulings.flatMap((ruling) => ruling.rule ?? [])].find(({ outside }) =>
    outside?.variables.some((wanted) => fitsSetting(wanted, setting, false)),
  );
  return { ...(rule ? byRule(rule, subject) : miss(subject, "it changes which code runs")), part };
}

function judgeRedirect(scope: Scope, step: PathStep): Finding[] {
  const part = { fields: [{ text: shown(scope, step.path) }], path: step.path, redirect: step.kind };
  const findings = judgePath(scope, step);
  const plain = unruled(
    "allow",
    `${step.kind === "read" ? "Reading" : "Writing"} ${shown(scope, step.path)}`,
    "it is in the project",
  );
  return (findings.length > 0 ? findings : [plain]).map((finding) => ({ ...finding, part }));
}

function judgeDoubt({ text, cause, hides }: Obscurity): Finding {
  const part = { fields: [{ text: "", open: "word", rough: text || "(the line)" } as const] };
  return { ...(hides ? hidden : miss)(text ? subjectOf(text) : "The line", cause), part };
}

function isAllowed({ effect }: Finding): boolean {
  return effect === "allow";
}
