// The owner's changes to rules.

import { rebase } from "../../policy/path-pattern.ts";

import type { Rule } from "../../policy/rule.ts";
import { checkRule, type Policy } from "../../policy/schema.ts";
import { builtInRules } from "../../policy/scope.ts";
import type { Params } from "../../wire/api.ts";
import { projectOf } from "../../wire/names.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import type { NewRule, RuleView } from "../../wire/rules.ts";
import { realPath } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { forgetRules, type LastUse, lastUses } from "../outside/uses.ts";
import { projectIn } from "../projects.ts";
import type { Caller } from "../record/calls.ts";
import { changePolicy, type Edit } from "./change.ts";
import { hasLapsed, placed, type Placed, writtenIn } from "./in-force.ts";

export type Draft = NewRule & Pick<Rule, "until" | "session">;

/** An agent that is never connected, as `exec` is not, has no end to its session. */
const LONGEST_SESSION_MS = 24 * 3_600_000;

/** Newest first, with the built-in rules last. */
export function listRules(gate: Gate, where: Params<"rule.list">): RuleView[] {
  const uses = lastUses(gate);
  return rulesIn(gate.policy.current(), where)
    .filter((rule) => !hasLapsed(rule, gate.presence))
    .map((rule) => viewRule(rule, uses.get(rule.id)));
}

export function rulesIn(policy: Policy, { project, agent }: Params<"rule.list">): Placed[] {
  const chosen = project === undefined ? undefined : projectIn(policy, project);
  const own = writtenIn(policy).filter((rule) => !chosen || [undefined, project].includes(rule.project));
  const builtIn = builtInRules(chosen).map((rule) => placed(rule, undefined, true));
  return [...own.toReversed(), ...builtIn].filter(
    (rule) => !agent || [undefined, agent].includes(rule.agent),
  );
}

export function saveRule(
  gate: Gate,
  { project, ...typed }: Draft & { project?: string | undefined },
): RuleView {
  if (project !== undefined) projectIn(gate.policy.current(), project);
  const draft = checked(gate, typed);
  const restored = restoreBuiltIn(gate, project, draft);
  if (!restored) saveRules(gate, project, [draft]);
  return restored ?? viewRule(placed(draft, project));
}

/** As one change. Those that are there already are left as they are. */
export function saveRules(gate: Gate, project: string | undefined, drafts: Draft[]): RuleView[] {
  const ids = new Set(writtenIn(gate.policy.current()).map(({ id }) => id));
  const added = drafts.filter((draft) => !ids.has(placed(draft, project).id));
  if (added.length > 0)
    changePolicy(gate, project, `rule add ${added.map(describe).join(", ")}`, (edit) => {
      for (const draft of added) appendRule(edit, project, draft);
    });
  return drafts.map((draft) => viewRule(placed(draft, project)));
}

export function appendRule(edit: Edit, project: string | undefined, draft: Draft): void {
  edit.append(pathOfRules(project), entryOf(draft));
}

/** The rule as it is written in a file. */
export function entryOf({ effect, pattern, except, ...rest }: Rule & Pick<Draft, "examples">): object {
  const { agent, bound, until, session, reason, examples } = rest;
  const optional = { except: except.length > 0 ? except : undefined, agent, bound: bound || undefined };
  return { [effect]: pattern, ...optional, until, session, reason, examples };
}

/** `rule` is an id or a pattern. A built-in rule is removed from one project. */
export function removeRule(gate: Gate, params: Params<"rule.remove">): RuleView {
  const rule = ruleNamed(gate.policy.current(), params.project, params.rule);
  if (!rule.builtIn) {
    removeRules(gate, [rule], "rule rm");
    return viewRule(rule);
  }
  const project = projectOf(gate.projects.find(params));
  changePolicy(gate, project, `rule rm ${describe(rule)}`, (edit) =>
    edit.append(["projects", project, "removedRules"], rule.pattern),
  );
  return viewRule({ ...rule, project });
}

export function ruleNamed(policy: Policy, project: string | undefined, name: string): Placed {
  const named = rulesIn(policy, { project }).filter(({ id, pattern }) => [id, pattern].includes(name));
  const [rule] = named;
  if (!rule) throw new Failure("not_found", `There is no rule ${name}.\nSee: interlock rule list`);
  if (named.every(({ id }) => id === rule.id)) return rule;
  const choices = named.map((each) => `${each.id} (${describe(each)})`).join(", ");
  throw new Failure("conflict", `Several rules have that pattern.\nName one by its id: ${choices}`);
}

export function removeRules(gate: Gate, rules: readonly Placed[], verb: string): void {
  const [policy, ids] = [gate.policy.current(), rules.map(({ id }) => id)];
  changePolicy(gate, rules[0]?.project, `${verb} ${rules.map(describe).join(", ")}`, (edit) =>
    dropRules(edit, policy, ids),
  );
  forgetRules(gate, ids);
}

export function dropRules(edit: Edit, policy: Policy, ids: readonly string[]): void {
  const dropped = new Set(ids);
  for (const [project, written] of Map.groupBy(writtenIn(policy), (rule) => rule.project)) {
    for (const [index, { id }] of [...written.entries()].toReversed())
      if (dropped.has(id)) edit.set([...pathOfRules(project), index], undefined);
  }
}

/** Adding a built-in rule that was removed brings back that very rule, exceptions and all. */
function restoreBuiltIn(gate: Gate, project: string | undefined, rule: Rule): RuleView | undefined {
  const builtIn = builtInRules(undefined).find(
    ({ effect, pattern }) => effect === rule.effect && pattern === rule.pattern,
  );
  if (!builtIn || project === undefined || rule.agent !== undefined || rule.except.length > 0)
    return undefined;
  const { removedRules } = projectIn(gate.policy.current(), project);
  if (!removedRules.includes(rule.pattern)) return undefined;
  changePolicy(gate, project, `rule add ${describe(builtIn)}`, (edit) => {
    edit.set(
      ["projects", project, "removedRules"],
      removedRules.filter((pattern) => pattern !== rule.pattern),
    );
  });
  return viewRule({ ...placed(builtIn, undefined, true), project });
}

/** The rule as it is saved. */
export function checked({ places }: Gate, draft: Draft): Draft {
  try {
    const parsed = checkRule(draft, draft.examples);
    // An allow rule never follows a link, so it is saved with the place that the owner means.
    if (draft.effect !== "allow" || !("path" in parsed)) return { ...draft, pattern: draft.pattern.trim() };
    return { ...draft, pattern: `${parsed.kind}(${rebase(parsed.path, realPath(places.home), realPath)})` };
  } catch (error) {
    throw new Failure("invalid_input", `${messageOf(error)}.\nSee: interlock rule add --help`);
  }
}

/** What makes a rule lapse with an agent's session. */
export function sessionTerm(gate: Gate, caller: Caller): Pick<Draft, "agent" | "session" | "until"> {
  return { agent: caller.agent, session: gate.presence.sessionOf(caller), until: timeIn(LONGEST_SESSION_MS) };
}

export function timeIn(ms: number): string {
  return new Date(Date.now() + ms).toISOString();
}

function pathOfRules(project: string | undefined): string[] {
  return project === undefined ? ["rules"] : ["projects", project, "rules"];
}

export function viewRule(rule: Placed, use?: LastUse): RuleView {
  const {
    id,
    effect,
    pattern,
    except,
    project = null,
    agent = null,
    builtIn,
    bound = false,
    until = null,
  } = rule;
  return {
    id,
    effect,
    pattern,
    except,
    project,
    agent,
    builtIn,
    bound,
    until,
    session: rule.session !== undefined,
    lastUsedAt: use ? new Date(use.at).toISOString() : null,
    lastUsedCommand: use?.command ?? null,
    lastResolvedPath: use?.path ?? null,
  };
}

export function describe({ effect, pattern, agent }: Rule): string {
  return `${effect} ${pattern}${agent ? ` for ${agent}` : ""}`;
}
