import type { Effect } from "../wire/api.ts";
import { exemptsCommand, matchesCommand, startOf, wordsIn } from "./command-pattern.ts";
import { type Destination, isLoopbackName, matchesDestination } from "./net-pattern.ts";
import { type OutsidePattern, programMatcher, type ProgramStep } from "./outside/pattern.ts";
import { type Ground, pathMatcher, rebase, withHome } from "./path-pattern.ts";
import { parseException, parsePattern, type Pattern } from "./pattern.ts";
import { fragmentsOf } from "./rule-index.ts";
import { type Field, literal } from "./shell/field.ts";
import { fits } from "./wildcard.ts";

export interface Rule {
  effect: Effect;
  pattern: string;
  except: readonly string[];
  agent?: string | undefined;
  /** Why the rule exists, for whoever runs into it. */
  reason?: string | undefined;
  /** It holds only while no agent has changed the files that its command runs. */
  bound?: boolean | undefined;
  /** The time at which it lapses. */
  until?: string | undefined;
  /** The session that it lapses with. */
  session?: string | undefined;
  id?: string | undefined;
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
  /** Whether it is a socket, or resolved to a private, loopback or link-local address. */
  local: boolean;
}

export interface RunStep {
  kind: "run";
  fields: readonly Field[];
  /** What a reason calls it, if it does not stand in the line itself. */
  subject?: string;
}

/** One thing that a call would do, with the facts about it already looked up. */
export type Step = PathStep | NetStep | RunStep | ProgramStep | { kind: "tool"; name: string };

export interface CompiledRule extends Rule {
  kind: Pattern["kind"];
  /** The place that the rule names outright: the start of an absolute path, or a host with no wildcard. */
  names?: string | undefined;
  port?: number | undefined;
  /** For a path rule, text that every matching path holds. */
  telltale?: string | undefined;
  /** Tokens that every matching step holds, by which the rule is found among many. */
  needles?: readonly string[] | undefined;
  /** The program and the first operand of every matching command. Either is empty if it can differ. */
  start?: readonly string[];
  outside?: OutsidePattern;
  /** With `perhaps`: whether it could match, once the words that are known only at run time are filled in. */
  matches(step: Step, perhaps?: boolean): boolean;
}

export interface Machine extends Ground {
  realPath: (path: string) => string;
}

type Matcher = Pick<
  CompiledRule,
  "names" | "port" | "telltale" | "needles" | "start" | "outside" | "matches"
>;

export function compileRule(rule: Rule, machine: Machine): CompiledRule[] {
  const pattern = parsePattern(rule.pattern);
  const exceptions = rule.except.map((text) => parseException(pattern.kind, text));
  // What widens is matched as written, and what narrows in any spelling.
  const gives = rule.effect === "allow" && (pattern.kind === "outside" || pattern.kind === "net");
  const compile = (spell: (each: Pattern) => Pattern): CompiledRule => {
    const main = matcherOf(spell(pattern), machine, gives);
    const others = exceptions.map((each) => matcherOf(spell(each), machine, !gives));
    const matches = (step: Step, perhaps = false): boolean =>
      main.matches(step, perhaps) &&
      ((perhaps && !gives && isUnsettled(step)) || !others.some((each) => each.matches(step, gives)));
    return { ...rule, ...main, kind: pattern.kind, matches };
  };
  const typed = compile((each) => each);
  const respell = (path: string): string => rebase(path, machine.home, machine.realPath);
  // An allow rule never follows a link: whoever could move the link could widen the rule.
  if (rule.effect === "allow" || !("path" in pattern) || respell(pattern.path) === pattern.path)
    return [typed];
  return [typed, compile((each) => ("path" in each ? { ...each, path: respell(each.path) } : each))];
}

/** Whether it has a word that is known only at run time. */
export function isUnsettled(step: Step): boolean {
  return "fields" in step && step.fields.some((field) => literal(field) === undefined);
}

function matcherOf(pattern: Pattern, machine: Machine, strict: boolean): Matcher {
  switch (pattern.kind) {
    case "read":
    case "write": {
      const matcher = pathMatcher(pattern.path, machine);
      return {
        names: matcher.base,
        telltale: matcher.telltale,
        needles: fragmentsOf(matcher.telltale),
        matches: (step) => "path" in step && matcher.matches(step.path),
      };
    }
    case "run": {
      const fitsCommand = strict ? exemptsCommand : matchesCommand;
      const command = {
        ...pattern.command,
        operands: pattern.command.operands.map((word) => withHome(word, machine.home)),
      };
      return {
        needles: wordsIn(command),
        start: startOf(command),
        matches: (step, perhaps) => step.kind === "run" && fitsCommand(command, step.fields, perhaps),
      };
    }
    case "outside": {
      const { needles, start, strictly, loosely } = programMatcher(
        pattern.outside,
        machine,
        machine.realPath,
      );
      return {
        needles,
        start,
        outside: pattern.outside,
        matches: (step, perhaps = false) =>
          step.kind === "outside" && (strict ? strictly(step) : loosely(step, perhaps)),
      };
    }
    case "net": {
      const net = { ...pattern.net, host: withHome(pattern.net.host, machine.home) };
      const anySpelling = !strict && isLoopbackName(net.host);
      const spelled = (step: NetStep): Destination =>
        anySpelling && isLoopbackName(step.host) ? { ...step, host: net.host } : step;
      return {
        names: net.host.startsWith("*") ? undefined : net.host,
        port: net.port,
        needles: (anySpelling ? [] : net.host.split(".")).filter((label) => label !== "*" && label !== ""),
        matches: (step) => step.kind === "net" && matchesDestination(net, spelled(step)),
      };
    }
    case "tool":
      return { matches: (step) => step.kind === "tool" && fits(pattern.name, step.name) };
  }
}
