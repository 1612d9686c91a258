import { decide } from "../../policy/decide.ts";
import type { Gate } from "../gate.ts";
import { git } from "../git/run.ts";

const NAMED = 10;
const EVERY_PATH = [
  "log",
  "--all",
  "--format=",
  "--name-only",
  "--no-renames",
  "--diff-filter=A",
  "--relative",
  "-z",
];

/** Git's objects are readable in the sandbox, so a denied file that was ever committed is no secret. */
export async function historyWarnings(
  gate: Gate,
  project: string,
  agent = "",
  rule?: string,
): Promise<string[]> {
  const { scope } = gate.projects.enter({ project, agent });
  const log = (args: string[]): Promise<string[] | undefined> => git(scope.root, gate.places.home, args);
  const [committed, staged] = await Promise.all([log(EVERY_PATH), log(["ls-files", "-z"])]);
  if (!staged) return [];
  const denied = [...new Set([...staged, ...(committed ?? [])])].filter((name) => {
    const path = `${scope.root}/${name}`;
    const verdict = scope.telltales.test(path) ? decide(scope, [{ kind: "read", path }]) : undefined;
    return (
      verdict?.effect === "deny" && verdict.rule !== null && (rule === undefined || verdict.rule === rule)
    );
  });
  const more = denied.length > NAMED ? ` and ${denied.length - NAMED} more` : "";
  const found = `Denied, but in the git history of ${project}, where an agent can read it with git show: ${denied.slice(0, NAMED).join(", ")}${more}. Treat what it holds as known, or rewrite the history.`;
  const unknown = `The git history of ${project} could not be searched for denied files.`;
  return [...(denied.length > 0 ? [found] : []), ...(committed ? [] : [unknown])];
}
