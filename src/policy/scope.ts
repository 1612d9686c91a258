import { basename } from "node:path";
import type { Grant } from "../wire/api.ts";
import { BUILT_IN_RULES } from "./built-in.ts";
import { DEFAULT_STANCE, type OutsideSettings } from "./outside/settings.ts";
import { comparable, spelled } from "./path-pattern.ts";
import { type CompiledRule, compileRule, type Machine, type Rule, type Step } from "./rule.ts";
import type { Project } from "./schema.ts";

/** What the gate has looked up about a project and its machine. Every path is a real one. */
export interface Facts extends Machine {
  gitFolders: readonly string[];
  /** Interlock's policy, state and socket. */
  sealed: readonly string[];
  /** The programs that Interlock downloaded and runs unsandboxed. */
  frozen: readonly string[];
}

/** The policy as it applies to one agent in one project. */
export interface Scope extends Facts {
  project: string;
  grants: readonly Grant[];
  outside: OutsideSettings;
  /** Whether any rule is bound to files. */
  binds: boolean;
  rules: Record<Step["kind"], readonly CompiledRule[]>;
  /** A file whose path this does not match is judged like any other in its folder. */
  telltales: RegExp;
}

export function builtInRules(project: Project | undefined): Rule[] {
  return BUILT_IN_RULES.filter((rule) => !project?.removedRules.includes(rule.pattern));
}

/** A file that the owner calls an env file is denied to file tools, whatever its name. */
export function envFileRules({ envFiles }: Project): Rule[] {
  return Object.keys(envFiles).map((name) => ({
    effect: "deny",
    pattern: `read(./${spelled(name)})`,
    except: [],
    reason: "env files hold secrets",
  }));
}

export function scopeOf(
  project: string,
  grants: readonly Grant[],
  rules: readonly Rule[],
  facts: Facts,
  outside: OutsideSettings = { ...DEFAULT_STANCE, safeBins: new Map() },
): Scope {
  const machine = { ...facts, root: comparable(facts.root) };
  const compiled = rules.flatMap((rule) => compileRule(rule, machine));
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
    outside,
    binds: rules.some(({ bound }) => bound),
    rules: withRules({ read: [], write: [], run: [], outside: [], net: [], tool: [] }, compiled),
    telltales: new RegExp(alternatives.join("|"), "i"),
  };
}

/** The same scope with more allow rules. */
export function allowing(scope: Scope, patterns: readonly string[]): Scope {
  const added = patterns.flatMap((pattern) => compileRule({ effect: "allow", pattern, except: [] }, scope));
  return { ...scope, rules: withRules(scope.rules, added) };
}

function withRules(rules: Scope["rules"], added: readonly CompiledRule[]): Scope["rules"] {
  const more = { ...rules };
  for (const [kind, list] of Map.groupBy(added, (rule) => rule.kind)) more[kind] = [...rules[kind], ...list];
  return more;
}
