import { basename } from "node:path";
import type { Grant } from "../wire/api.ts";
import { BUILT_IN_RULES } from "./built-in.ts";
import { comparable, type Ground, rebase } from "./path-pattern.ts";
import { type CompiledRule, compileRule, type Rule, type Step } from "./rule.ts";
import type { Policy, Project } from "./schema.ts";

/** What the gate has looked up about a project and its machine. Every path is a real one. */
export interface Facts extends Ground {
  gitFolders: readonly string[];
  /** Interlock's policy, state and socket. */
  sealed: readonly string[];
  /** The programs that Interlock downloaded and runs unsandboxed. */
  frozen: readonly string[];
  realPath(path: string): string;
}

/** The policy as it applies to one agent in one project. */
export interface Scope extends Omit<Facts, "realPath"> {
  project: string;
  grants: readonly Grant[];
  rules: Record<Step["kind"], readonly CompiledRule[]>;
  /** A file whose path this does not match is judged like any other in its folder. */
  telltales: RegExp;
}

export function builtInRules(project: Project | undefined): Rule[] {
  return BUILT_IN_RULES.filter((rule) => !project?.removedRules.includes(rule.pattern));
}

export function rulesFor(policy: Policy, project: Project, agent: string): Rule[] {
  const all = [...project.rules, ...policy.rules, ...builtInRules(project)];
  return all.filter((rule) => rule.agent === undefined || rule.agent === agent);
}

export function scopeOf(
  project: string,
  grants: readonly Grant[],
  rules: readonly Rule[],
  facts: Facts,
): Scope {
  const ground = { ...facts, root: comparable(facts.root) };
  const respell = (path: string): string => rebase(path, facts.home, (base) => facts.realPath(base));
  const compiled = rules.flatMap((rule) => compileRule(rule, ground, respell));
  const {
    read = [],
    write = [],
    run = [],
    net = [],
    tool = [],
  } = Object.groupBy(compiled, (rule) => rule.kind);
  const telltales = new Set([
    ".git",
    ...facts.sealed.map((path) => basename(path)),
    ...compiled.flatMap((rule) => rule.telltale ?? []),
  ]);
  const alternatives = ["[^ -~]", ...[...telltales].map((text) => RegExp.escape(text))];
  return {
    ...facts,
    project,
    grants,
    rules: { read, write, run, net, tool },
    telltales: new RegExp(alternatives.join("|"), "i"),
  };
}

/** The same scope with one more allow rule. */
export function allowing(scope: Scope, kind: Step["kind"], pattern: string): Scope {
  const added = compileRule({ effect: "allow", pattern, except: [] }, scope, (path) => path);
  return { ...scope, rules: { ...scope.rules, [kind]: [...scope.rules[kind], ...added] } };
}
