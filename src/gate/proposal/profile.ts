// The team's profile. Accepting it copies it into the policy, and takes out what only the one before it gave.
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { parseSettings } from "../../policy/document.ts";
import { type Profile, PROFILE_VERSION, profileSchema } from "../../policy/profile.ts";
import { cautionAbout } from "../../policy/risks.ts";
import type { Rule } from "../../policy/rule.ts";
import type { Project } from "../../policy/schema.ts";
import type { Proposal } from "../../wire/access.ts";
import { PROFILE_FILE } from "../../wire/names.ts";
import { messageOf, tried } from "../../wire/result.ts";
import { placed, writtenIn } from "../policy/in-force.ts";
import { newProfileIn } from "../policy/profile-file.ts";
import { checked, describe, type Draft, entryOf } from "../policy/rules.ts";
import { diffOf } from "../text/diff.ts";
import type { Suggestion, Survey } from "./suggestion.ts";

type Change = Omit<Suggestion, "topic">;

export function suggestProfile(survey: Survey): { suggestions: Suggestion[]; profile: Proposal["profile"] } {
  const { project, note } = survey;
  try {
    const found = newProfileIn(project);
    if (!found) return { suggestions: [], profile: null };
    const { text, digest } = found;
    const wanted = parseSettings(profileSchema, PROFILE_FILE, text);
    const earlier = tried(() => parseSettings(profileSchema, PROFILE_FILE, project.profile?.text ?? ""));
    const { changes, ids } = ruleChanges(survey, wanted);
    const all: Change[] = [
      {
        text: `Accept ${PROFILE_FILE}, which comes with the repository (digest ${digest}):`,
        set: [[["profile"], { digest, rules: ids, text }]],
      },
      ...wanted.grants
        .filter((grant) => !project.grants.includes(grant))
        .map((grant) => ({ text: `grant ${grant}`, grant })),
      ...changes,
      ...settingChanges(project, wanted, earlier),
    ];
    const diff = project.profile
      ? diffOf(PROFILE_FILE, Buffer.from(project.profile.text), Buffer.from(text))
      : "";
    return { suggestions: all.map((each) => ({ ...each, topic: "profile" })), profile: { digest, diff } };
  } catch (error) {
    note(`The team's profile is left out. ${messageOf(error).split("\n")[0]}`);
    return { suggestions: [], profile: null };
  }
}

/** `ids` are the rules that the profile answers for. One that the owner had already stays the owner's. */
function ruleChanges(
  { gate, policy, project, scope }: Survey,
  profile: Profile,
): { changes: Change[]; ids: string[] } {
  const written = new Map(writtenIn(policy).map((rule) => [rule.id, rule]));
  const earlier = project.profile?.rules ?? [];
  const drafts = profile.rules.map((rule): Draft => checked(gate, { ...rule, except: [...rule.except] }));
  const wanted = new Map(drafts.map((draft) => [placed(draft, scope.project).id, draft]));
  const told = (rule: Rule): string =>
    describe(rule) + (rule.except.length > 0 ? `, except ${rule.except.join(", ")}` : "");
  const added = [...wanted].filter(([id]) => !written.has(id));
  const dropped = earlier.flatMap((id) => (wanted.has(id) ? [] : (written.get(id) ?? [])));
  return {
    changes: [
      ...added.map(([, rule]) => ({
        text: [told(rule), cautionAbout(rule)?.[0]].filter(Boolean).join(". Risk: "),
        rules: [rule],
      })),
      ...dropped.map((rule) => ({ text: `no longer ${told(rule)}`, droppedRules: [rule.id] })),
    ],
    ids: [...wanted.keys()].filter((id) => !written.has(id) || earlier.includes(id)),
  };
}

/** What the earlier profile set goes only if the owner has left it as it was. */
function settingChanges(project: Project, wanted: Profile, earlier: Profile | undefined): Change[] {
  const flat = (
    settings: Pick<Profile, "env" | "envFiles" | "worktreeSetup"> | undefined,
  ): Map<string, unknown> =>
    new Map<string, unknown>([
      ...(["env", "envFiles"] as const).flatMap((key) =>
        Object.entries(settings?.[key] ?? {}).map(([name, value]) => [`${key} ${name}`, value] as const),
      ),
      ["worktreeSetup", settings?.worktreeSetup],
    ]);
  const [now, next, before] = [flat(project), flat(wanted), flat(earlier)];
  const changes = [...new Set([...next.keys(), ...before.keys()])].flatMap((key): Change[] => {
    const value = next.get(key);
    const owners = value === undefined && !isDeepStrictEqual(now.get(key), before.get(key));
    if (owners || isDeepStrictEqual(now.get(key), value)) return [];
    const [section = "", ...name] = key.split(" ");
    const path = name.length > 0 ? [section, name.join(" ")] : [section];
    return [
      {
        text: value === undefined ? `no longer ${key}` : `${key}: ${JSON.stringify(value)}`,
        set: [[path, value]],
      },
    ];
  });
  const worktreeFiles = wanted.worktreeFiles.filter((pattern) => !project.worktreeFiles.includes(pattern));
  return [
    ...changes,
    ...(worktreeFiles.length > 0
      ? [{ text: `worktreeFiles: ${worktreeFiles.join(", ")}`, worktreeFiles }]
      : []),
  ];
}

/** A start for a team. Variables are left out, since they may be secrets, and so are rules that lapse. */
export function profileOf({ grants, rules, envFiles, worktreeFiles, worktreeSetup }: Project): string {
  const lasting = rules.filter(({ until, session }) => (until ?? session) === undefined);
  return stringify({
    version: PROFILE_VERSION,
    grants,
    rules: lasting.map(entryOf),
    envFiles,
    worktreeFiles,
    worktreeSetup,
  });
}
