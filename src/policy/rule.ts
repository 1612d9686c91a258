import type { Effect } from "../wire/api.ts";
import { exemptsCommand, matchesCommand } from "./command-pattern.ts";
import { type Destination, matchesDestination } from "./net-pattern.ts";
import { type Ground, pathMatcher } from "./path-pattern.ts";
import { parseException, parsePattern, type Pattern } from "./pattern.ts";
import { fits } from "./wildcard.ts";
import type { Words } from "./wrappers.ts";

export interface Rule {
  effect: Effect;
  pattern: string;
  except: readonly string[];
  agent?: string | undefined;
  /** Why the rule exists, for whoever runs into it. */
  reason?: string | undefined;
}

export interface PathStep {
  kind: "read" | "write";
  /** With links and `..` resolved. A folder's ends in `/`. */
  path: string;
  /** Other names that lead to it. They can only count against it. */
  aliases?: readonly string[];
}

export interface NetStep extends Destination {
  kind: "net";
  /** Whether it resolved to a private, loopback or link-local address. */
  local: boolean;
}

/** One thing that a call would do, with the facts about it already looked up. */
export type Step = PathStep | NetStep | { kind: "tool"; name: string } | { kind: "run"; words: Words };

export interface CompiledRule extends Rule {
  kind: Pattern["kind"];
  /** The place that the rule names outright: the start of an absolute path, or a host with no wildcard. */
  names?: string | undefined;
  /** For a path rule, text that every matching path holds. */
  telltale?: string | undefined;
  matches(step: Step): boolean;
}

type Matcher = Pick<CompiledRule, "names" | "telltale" | "matches">;

/** `respell` gives the other spellings of a path pattern, which only the file system knows. */
export function compileRule(rule: Rule, ground: Ground, respell: (path: string) => string): CompiledRule[] {
  const pattern = parsePattern(rule.pattern);
  const exceptions = rule.except.map((text) => parseException(pattern.kind, text));
  const compile = (spell: (each: Pattern) => Pattern): CompiledRule => {
    const main = matcherOf(spell(pattern), ground, matchesCommand);
    const others = exceptions.map((each) => matcherOf(spell(each), ground, exemptsCommand));
    const matches = (step: Step): boolean => main.matches(step) && !others.some((each) => each.matches(step));
    return { ...rule, ...main, kind: pattern.kind, matches };
  };
  const typed = compile((each) => each);
  // An allow rule never follows a link: whoever could move the link could widen the rule.
  if (rule.effect === "allow" || !("path" in pattern) || respell(pattern.path) === pattern.path)
    return [typed];
  return [typed, compile((each) => ("path" in each ? { ...each, path: respell(each.path) } : each))];
}

function matcherOf(pattern: Pattern, ground: Ground, fitsCommand: typeof matchesCommand): Matcher {
  switch (pattern.kind) {
    case "read":
    case "write": {
      const matcher = pathMatcher(pattern.path, ground);
      return {
        names: matcher.base,
        telltale: matcher.telltale,
        matches: (step) => "path" in step && matcher.matches(step.path),
      };
    }
    case "run":
      return {
        matches: (step) => step.kind === "run" && fitsCommand(pattern.command, step.words),
      };
    case "net":
      return {
        names: pattern.net.host.startsWith("*") ? undefined : pattern.net.host,
        matches: (step) => step.kind === "net" && matchesDestination(pattern.net, step),
      };
    case "tool":
      return { matches: (step) => step.kind === "tool" && fits(pattern.name, step.name) };
  }
}
