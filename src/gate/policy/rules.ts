// The owner's changes to rules.
import { hash } from "node:crypto";
import { rebase } from "../../policy/path-pattern.ts";
import { parseException, parsePattern } from "../../policy/pattern.ts";
import type { Rule } from "../../policy/rule.ts";
import type { Policy } from "../../policy/schema.ts";
import { builtInRules } from "../../policy/scope.ts";
import type { Params, RuleView, Warned } from "../../wire/api.ts";
import { projectOf } from "../../wire/names.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import { realPath } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { projectIn } from "../projects.ts";
import { changePolicy } from "./change.ts";
import { historyWarnings } from "./history.ts";

/** Newest first, with the built-in rules last. */
export function listRules(policy: Policy, { project, agent }: Params<"rule.list">): RuleView[] {
  const chosen = project === undefined ? undefined : projectIn(policy, project);
  const names = project === undefined ? [...policy.projects.keys()] : [project];
  const own = [undefined, ...names].flatMap((name) =>
    rulesAt(policy, name).map((rule) => viewRule(rule, name)),
  );
  const builtIn = builtInRules(chosen).map((rule) => viewRule(rule, undefined, true));
  return [...own.toReversed(), ...builtIn].filter(
    (rule) => !agent || rule.agent === null || rule.agent === agent,
  );
}

export function saveRule(gate: Gate, { project, ...typed }: Params<"rule.add">): RuleView {
  const policy = gate.policy.current();
  const rule = { ...typed, pattern: checkedPattern(typed, realPath(gate.places.home)) };
  const restored = restoreBuiltIn(gate, project, rule);
  if (restored) return restored;
  const view = viewRule(rule, project);
  if (rulesAt(policy, project).some((each) => viewRule(each, project).id === view.id)) return view;
  const { effect, pattern, except, agent } = rule;
  changePolicy(gate, project, `rule add ${describe(view)}`, (edit) => {
    edit.append(pathOfRules(project), {
      [effect]: pattern,
      except: except.length > 0 ? except : undefined,
      agent,
    });
  });
  return view;
}

export async function addRule(gate: Gate, params: Params<"rule.add">): Promise<RuleView & Warned> {
  const view = saveRule(gate, params);
  const policy = gate.policy.current();
  const stricter = listRules(policy, params).filter(
    (rule) => view.effect === "allow" && rule.effect !== "allow" && rule.pattern === view.pattern,
  );
  const overruled = stricter.map(
    (rule) => `${describe(rule)} still wins over it. See: interlock rule rm ${rule.id}`,
  );
  const hides = view.effect === "deny" && view.pattern.startsWith("read(");
  const names = hides ? (params.project === undefined ? [...policy.projects.keys()] : [params.project]) : [];
  const history = await Promise.all(
    names.map((name) => historyWarnings(gate, name, params.agent, view.pattern).catch(() => [])),
  );
  const narrows = view.effect !== "allow" && /^(read|write)\(/.test(view.pattern);
  const running = (narrows ? gate.commands.under(params.project) : []).map(
    ({ call }) =>
      `A running command keeps the files that it started with. To end it: interlock stop ${call.id}`,
  );
  return { ...view, warnings: [...overruled, ...running, ...history.flat()] };
}

/** `rule` is an id or a pattern. A built-in rule is removed from one project. */
export function removeRule(gate: Gate, params: Params<"rule.remove">): RuleView {
  const policy = gate.policy.current();
  const named = listRules(policy, params).filter(({ id, pattern }) => [id, pattern].includes(params.rule));
  const [view] = named;
  if (!view) throw new Failure("not_found", `There is no rule ${params.rule}.\nSee: interlock rule list`);
  if (named.some(({ id }) => id !== view.id)) {
    const choices = named.map((rule) => `${rule.id} (${describe(rule)})`).join(", ");
    throw new Failure("conflict", `Several rules have that pattern.\nName one by its id: ${choices}`);
  }
  const project = view.builtIn ? projectOf(gate.projects.find(params)) : (view.project ?? undefined);
  const index = rulesAt(policy, project).findIndex((rule) => viewRule(rule, project).id === view.id);
  changePolicy(gate, project, `rule rm ${describe(view)}`, (edit) => {
    if (view.builtIn) edit.append(["projects", project ?? "", "removedRules"], view.pattern);
    else edit.set([...pathOfRules(project), index], undefined);
  });
  return { ...view, project: project ?? null };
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
  const view = viewRule(builtIn, undefined, true);
  changePolicy(gate, project, `rule add ${describe(view)}`, (edit) => {
    edit.set(
      ["projects", project, "removedRules"],
      removedRules.filter((pattern) => pattern !== rule.pattern),
    );
  });
  return { ...view, project };
}

function checkedPattern({ effect, pattern, except }: Rule, home: string): string {
  try {
    const parsed = parsePattern(pattern);
    for (const exception of except) parseException(parsed.kind, exception);
    // An allow rule never follows a link, so it is saved with the place that the owner means.
    if (effect !== "allow" || !("path" in parsed)) return pattern.trim();
    return `${parsed.kind}(${rebase(parsed.path, home, realPath)})`;
  } catch (error) {
    throw new Failure("invalid_input", `${messageOf(error)}.\nSee: interlock rule add --help`);
  }
}

function rulesAt(policy: Policy, project: string | undefined): Rule[] {
  return project === undefined ? policy.rules : projectIn(policy, project).rules;
}

function pathOfRules(project: string | undefined): string[] {
  return project === undefined ? ["rules"] : ["projects", project, "rules"];
}

function viewRule(
  { effect, pattern, except, agent }: Rule,
  project: string | undefined,
  builtIn = false,
): RuleView {
  const rule = { effect, pattern, except, project: project ?? null, agent: agent ?? null, builtIn };
  return { id: `r${hash("sha256", JSON.stringify(rule)).slice(0, 7)}`, ...rule };
}

function describe({ effect, pattern, agent }: RuleView): string {
  return `${effect} ${pattern}${agent ? ` for ${agent}` : ""}`;
}
