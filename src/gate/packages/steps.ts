// The commands behind a line that a rule stops, each named by the script that holds it.
import { decide, type Deed, type Doubt } from "../../policy/decide.ts";
import { matching } from "../../policy/finding.ts";
import { subjectOf } from "../../policy/outside/program.ts";
import { shown } from "../../policy/paths.ts";
import type { RunStep } from "../../policy/rule.ts";
import type { Scope } from "../../policy/scope.ts";
import { textOf } from "../../policy/shell/field.ts";
import type { ShellLine } from "../../policy/shell/line.ts";
import { visible } from "../../wire/visible.ts";
import type { Footing } from "../projects.ts";
import { locate } from "../tools/target.ts";
import { follow, type Followed } from "./follow.ts";

/** Of the commands that one rule stops. Nobody reads more before they answer. */
const MOST_NAMED = 5;
const LONGEST_NAME = 100;
const UNFOLLOWED: Doubt = {
  kind: "doubt",
  subject: "This command",
  cause: "its package scripts are too many or too large to hold against the rules",
};

export async function stepsBehind(
  { scope, workspace }: Footing,
  line: ShellLine,
  outside: boolean,
): Promise<Deed[]> {
  const { calls, complete } = follow(scope.root, line.calls);
  const steps: Deed[] = complete ? [] : [UNFOLLOWED];
  if (calls.length === 0) return steps;
  const seen = new Set(line.calls.map(({ fields }) => textOf(fields)));
  const counts = new Map<unknown, number>();
  for (const reached of calls) {
    const { call, script, files } = reached;
    const step: RunStep = { kind: "run", fields: call.fields };
    const rules = matching(scope.rules.run, [step]).filter(
      (rule) => rule.effect !== "allow" && (counts.get(rule) ?? 0) < MOST_NAMED,
    );
    if (rules.length === 0 || (!script && seen.has(textOf(call.fields)))) continue;
    const top = await workspace.tree().recent();
    const readable =
      decide(
        scope,
        files.map((file) => locate(scope, top, file).step("read")),
      ).effect === "allow";
    // In the sandbox, a file that may not be read gives the package manager no scripts either.
    if (!readable && !outside) continue;
    for (const rule of rules) counts.set(rule, (counts.get(rule) ?? 0) + 1);
    const subject = readable ? subjectFor(scope, reached) : "A script in a file that agents may not read";
    steps.push({ ...step, subject });
  }
  return steps;
}

function subjectFor(scope: Scope, { call, script }: Followed["calls"][number]): string {
  const command = subjectOf(textOf(call.fields));
  if (!script) return visible(command);
  const place = script.folder === scope.root ? "" : ` in ${shown(scope, script.folder)}`;
  return visible(`The script ${script.name.slice(0, LONGEST_NAME)}${place} runs ${command}, which`);
}
