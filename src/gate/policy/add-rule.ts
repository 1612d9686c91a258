// Adds a rule, and tells the owner what they may not expect of it.
import { isSocket } from "../../policy/net-pattern.ts";
import { isWithin, withHome } from "../../policy/path-pattern.ts";
import { shown } from "../../policy/paths.ts";
import { parsePattern } from "../../policy/pattern.ts";
import { cautionAbout } from "../../policy/risks.ts";
import type { Policy } from "../../policy/schema.ts";
import type { Params, Warned } from "../../wire/api.ts";
import { OWNER } from "../../wire/names.ts";
import { tried } from "../../wire/result.ts";
import type { RuleView } from "../../wire/rules.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { findExecutable } from "../outside/executables.ts";
import { programFoldersOf } from "../outside/folders.ts";
import { projectIn } from "../projects.ts";
import { historyWarnings } from "./history.ts";
import { describe, rulesIn, saveRule, timeIn } from "./rules.ts";

export async function addRule(
  gate: Gate,
  { lasts, ...params }: Params<"rule.add">,
): Promise<RuleView & Warned> {
  const view = saveRule(gate, { ...params, until: lasts === undefined ? undefined : timeIn(lasts) });
  const policy = gate.policy.current();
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
  return {
    ...view,
    warnings: [
      ...warningsOf(policy, view),
      ...shadowed(gate, view),
      ...namesFolder(gate, view),
      ...running,
      ...history.flat(),
    ],
  };
}

function namesFolder({ places }: Gate, { effect, pattern }: RuleView): string[] {
  const parsed = parsePattern(pattern);
  const path =
    effect !== "deny" &&
    parsed.kind === "net" &&
    isSocket(parsed.net.host) &&
    withHome(parsed.net.host, places.home);
  return path && statOf(path)?.isDirectory()
    ? [`${path} is a folder, so this opens nothing. Name the socket in it.`]
    : [];
}

/** The projects in which a rule's bare name leads to a program that it will not match. */
function shadowed(gate: Gate, { effect, pattern, project }: RuleView): string[] {
  const parsed = parsePattern(pattern);
  const name = effect === "allow" && parsed.kind === "outside" ? parsed.outside.program : "";
  if (!/^[^/*]+$/.test(name)) return [];
  return (project === null ? [...gate.policy.current().projects.keys()] : [project]).flatMap((each) => {
    const footing = tried(() => gate.projects.enter({ project: each, agent: OWNER }));
    const folders = footing && programFoldersOf(footing, gate.places);
    const found = folders && findExecutable(folders, name, folders.searchPath, "/");
    if (!footing || !found?.writable) return [];
    const path = isWithin(footing.scope.root, found.entry)
      ? `./${shown(footing.scope, found.entry)}`
      : found.entry;
    return `In ${each}, ${name} is a file that an agent can write, which no bare name matches. Name its path: ${path}`;
  });
}

export function warningsOf(policy: Policy, view: RuleView): string[] {
  if (view.effect !== "allow") return [];
  const project = view.project ?? undefined;
  const command = /^outside(\(.*)/s.exec(view.pattern)?.[1];
  const overruled = rulesIn(policy, { project, agent: view.agent ?? undefined })
    .filter(({ effect, pattern }) => effect !== "allow" && [view.pattern, `run${command}`].includes(pattern))
    .map((rule) => `${describe(rule)} still wins over it. See: interlock rule rm ${rule.id}`);
  const grantless =
    command && project !== undefined && !projectIn(policy, project).grants.includes("terminal");
  return [
    ...overruled,
    ...(cautionAbout(view)?.slice(0, 1) ?? []),
    ...(grantless
      ? [`No command leaves the sandbox until you run: interlock project grant ${project} terminal`]
      : []),
  ];
}
