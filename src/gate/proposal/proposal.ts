// What `project add` proposes, and how a yes is applied.
import { hash } from "node:crypto";
import type { Proposal } from "../../wire/access.ts";
import type { Params } from "../../wire/api.ts";
import { GRANTS, OWNER, projectOf, TOPICS } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import { changePolicy } from "../policy/change.ts";
import { placed } from "../policy/in-force.ts";
import { appendRule, dropRules } from "../policy/rules.ts";
import { projectIn } from "../projects.ts";
import { tokenPlace } from "../registries/front.ts";
import { forgetUnusedTokens } from "../registries/list.ts";
import { toolchainsOf } from "../sandbox/toolchains.ts";
import { envFilesIn, suggestEnv } from "./env.ts";
import { suggestGit } from "./git.ts";
import { suggestRegistries, suggestWorktrees } from "./packages.ts";
import { suggestProfile } from "./profile.ts";
import { suggestServices } from "./services.ts";
import type { Suggestion, Survey } from "./suggestion.ts";

export async function propose(gate: Gate, params: Params<"project.propose">): Promise<Proposal> {
  return (await workOut(gate, params)).proposal;
}

export async function accept(gate: Gate, params: Params<"project.accept">): Promise<null> {
  const { name, proposal, suggestions } = await workOut(gate, params);
  if (proposal.digest !== params.digest)
    throw new Failure(
      "drifted",
      "The project or your settings have changed since the proposal was made, so it was not applied.\nRun the command again.",
    );
  const all = <Key extends "rules" | "droppedRules" | "set" | "worktreeFiles" | "tokens">(
    key: Key,
  ): NonNullable<Suggestion[Key]>[number][] =>
    suggestions.flatMap<NonNullable<Suggestion[Key]>[number]>((each) => each[key] ?? []);
  for (const token of all("tokens")) await gate.secrets.put(tokenPlace(name, token), token.authorization);

  const policy = gate.policy.current();
  const project = projectIn(policy, name);
  const grants = GRANTS.filter(
    (grant) => project.grants.includes(grant) || suggestions.some((each) => each.grant === grant),
  );
  const summary = `project accept: ${proposal.changes.map(({ text }) => text).join(" ")}`;
  changePolicy(gate, name, summary, (edit) => {
    edit.set(["projects", name, "grants"], grants);
    dropRules(edit, policy, all("droppedRules"));
    for (const rule of new Map(all("rules").map((each) => [placed(each, name).id, each])).values())
      appendRule(edit, name, rule);
    for (const [path, value] of all("set")) edit.set(["projects", name, ...path], value);
    for (const pattern of new Set(all("worktreeFiles")))
      edit.append(["projects", name, "worktreeFiles"], pattern);
  });
  forgetUnusedTokens(gate, name);
  return null;
}

async function workOut(
  gate: Gate,
  { shell, topics, ...where }: Params<"project.propose">,
): Promise<{ name: string; proposal: Proposal; suggestions: Suggestion[] }> {
  const name = projectOf(gate.projects.find(where));
  const footing = gate.projects.enter({ project: name, agent: OWNER });
  const notes: string[] = [];
  const survey: Survey = {
    ...footing,
    gate,
    shell,
    tree: await footing.workspace.tree().fresh(),
    note: (text) => notes.push(text),
  };
  const wants = (...some: Suggestion["topic"][]): boolean => some.some((topic) => topics.includes(topic));

  const team = wants("profile") ? suggestProfile(survey) : { suggestions: [], profile: null };
  const envFiles = envFilesIn(survey);
  const found = [
    ...(wants("commit", "signing", "remotes") ? await suggestGit(survey) : []),
    ...(wants("services", "terminal") ? suggestServices(survey, envFiles) : []),
    ...suggestEnv(survey, envFiles),
    ...(wants("registries") ? await suggestRegistries(survey) : []),
    ...suggestWorktrees(survey, envFiles),
  ];
  const own = found.filter(
    (each) => wants(each.topic) && !team.suggestions.some((other) => overlap(each, other)),
  );
  const suggestions = [...own, ...team.suggestions].toSorted(
    (a, b) => TOPICS.indexOf(a.topic) - TOPICS.indexOf(b.topic),
  );
  const proposal = {
    digest: hash("sha256", JSON.stringify([name, suggestions])),
    changes: suggestions.flatMap(({ topic, text }) => (text === undefined ? [] : { topic, text })),
    grants: suggestions.flatMap(({ grant }) => grant ?? []),
    risks: suggestions.flatMap(({ risk }) => risk ?? []),
    toolchains: toolchainsOf(footing.project, footing.scope.home).names,
    notes,
    profile: team.profile,
    accepted: footing.project.profile?.digest ?? null,
  };
  return { name, proposal, suggestions };
}

/** Where the team has chosen, its choice takes the place of a guess. */
function overlap(guess: Suggestion, chosen: Suggestion): boolean {
  const subjectsOf = ({ set = [], rules = [], grant }: Suggestion): unknown[] => [
    ...set.map(([path]) => path.join(" ")),
    ...rules.map(({ pattern }) => pattern),
    ...(grant ? [grant] : []),
  ];
  return (
    guess.topic !== "registries" && subjectsOf(guess).some((subject) => subjectsOf(chosen).includes(subject))
  );
}
