import { Argument, type Command } from "commander";
import type { Effect, RuleView } from "../../wire/api.ts";
import { EFFECTS } from "../../wire/names.ts";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where } from "../options.ts";
import { brief, heading, type Json, jsonOption, paintEffect, report, table, warn } from "../print.ts";

type Options = Json & InProject & { agent?: string; except?: string[] };

const PATTERNS = `
Patterns:
  read(secrets/**)  write(~/notes/**)    paths, in gitignore style
  run(git push)                          a command that starts with these words
  net(*.example.com)                     a domain that a command connects to
  tool(run)                              a tool

Deny beats ask, ask beats allow, and order never matters.`;

export function addRule(program: Command): void {
  const rule = define(
    program,
    "rule",
    "allow, ask about or deny paths, commands, domains and tools",
    "rule add deny 'read(secrets/**)'",
  );

  define(rule, "add", "add a rule", "rule add allow 'net(*.example.com)' --project app")
    .addArgument(new Argument("<effect>", "what the rule does").choices(EFFECTS))
    .argument("<pattern>")
    .addOption(projectOption("for this project only; by default, for every project"))
    .option("--agent <name>", "for this agent only")
    .option("--except <patterns...>", "what the rule leaves out")
    .addOption(jsonOption())
    .addHelpText("after", PATTERNS)
    .action(async (effect: Effect, pattern: string, { project, agent, except = [], ...options }: Options) => {
      const added = await withHost((call) => call("rule.add", { effect, pattern, except, project, agent }));
      report(options, added, () => [`Added ${describe(added)}`]);
      for (const warning of added.warnings) warn(warning);
    });

  define(rule, "list", "list the rules, the built-in ones included", "rule list --project app")
    .addOption(projectOption("only the rules that apply in this project"))
    .option("--agent <name>", "only the rules that apply to this agent")
    .addOption(jsonOption())
    .action(async ({ project, agent, ...options }: Options) => {
      const rules = await withHost((call) => call("rule.list", { project, agent }));
      report(options, rules, () =>
        table([heading("ID", "EFFECT", "PATTERN", "FOR", "EXCEPT"), ...rules.map(rowOf)]),
      );
    });

  define(
    rule,
    "rm <rule>",
    "remove a rule, by its id or pattern; a built-in one, from one project",
    "rule rm 'run(git push)' --project app",
  )
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (named: string, options: Options) => {
      const removed = await withHost((call) => call("rule.remove", { ...where(options), rule: named }));
      report(options, removed, () => [`Removed ${describe(removed)}`]);
    });
}

function reachOf({ project, agent }: RuleView): string {
  return `${agent ? `${agent} in ` : ""}${project ?? "every project"}`;
}

function describe(rule: RuleView): string {
  return `${rule.id}: ${rule.effect} ${visible(rule.pattern)}, for ${reachOf(rule)}.`;
}

function rowOf(rule: RuleView): string[] {
  const { id, effect, pattern, builtIn, except } = rule;
  return [
    id,
    paintEffect(effect),
    visible(pattern),
    builtIn ? "built in" : reachOf(rule),
    brief(except.join(" "), 40),
  ];
}
