// The team's profile. Accepting it copies it into the policy, and takes out what only the one before it gave.
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { parseSettings } from "../../policy/document.ts";
import { type Profile, PROFILE_VERSION, profileSchema } from "../../policy/profile.ts";
import type { Project } from "../../policy/schema.ts";
import type { Proposal } from "../../wire/access.ts";
import { PROFILE_FILE } from "../../wire/names.ts";
import { messageOf, tried } from "../../wire/result.ts";
import { placed, writtenIn } from "../policy/in-force.ts";
import { newProfileIn } from "../policy/profile-file.ts";
import { checked, type Draft, entryOf } from "../policy/rules.ts";
import { diffOf } from "../text/diff.ts";
import { checkedCopyPattern } from "../worktrees/files.ts";
import type { Suggestion, Survey } from "./suggestion.ts";
import { copyWords, envFileWords, GRANT_WORDS, ruleName, ruleWords, setupWords } from "./words.ts";

type Change = Omit<Suggestion, "topic">;
type Settings = Pick<Profile, "envFiles" | "worktreeSetup">;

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
        .map((grant) => ({ text: GRANT_WORDS[grant], grant })),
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
  const added = [...wanted].filter(([id]) => !written.has(id));
  const dropped = earlier.flatMap((id) => (wanted.has(id) ? [] : (written.get(id) ?? [])));
  return {
    changes: [
      ...added.map(([, rule]) => ({ ...ruleWords(rule), rules: [rule] })),
      ...dropped.map((rule) => ({
        text: `No longer: ${ruleName(rule)}`,
        ...(rule.effect !== "allow" && { risk: `It takes away the rule ${ruleName(rule)}.` }),
        droppedRules: [rule.id],
      })),
    ],
    ids: [...wanted.keys()].filter((id) => !written.has(id) || earlier.includes(id)),
  };
}

/** What the earlier profile set goes only if the owner has left it as it was. */
function settingChanges(project: Project, wanted: Profile, earlier: Profile | undefined): Change[] {
  function change<T>(
    path: string[],
    of: (settings: Settings) => T | undefined,
    words: (value: T) => Change,
  ): Change[] {
    const [now, next] = [of(project), of(wanted)];
    const owners = now !== undefined && !isDeepStrictEqual(now, earlier && of(earlier));
    if (now !== undefined && next === undefined && !owners)
      return [{ text: `No longer: ${words(now).text}`, set: [[path, undefined]] }];
    if (next === undefined || isDeepStrictEqual(now, next)) return [];
    const told = words(next);
    return [
      {
        ...told,
        text: `${told.text}${owners ? " (in place of your own setting)" : ""}`,
        set: [[path, next]],
      },
    ];
  }
  const worktreeFiles = wanted.worktreeFiles
    .map(checkedCopyPattern)
    .filter((pattern) => !project.worktreeFiles.includes(pattern));
  return [
    ...Object.keys({ ...earlier?.envFiles, ...wanted.envFiles }).flatMap((name) =>
      change(
        ["envFiles", name],
        ({ envFiles }) => envFiles[name],
        (choice) => envFileWords(name, choice),
      ),
    ),
    ...change(["worktreeSetup"], ({ worktreeSetup }) => worktreeSetup, setupWords),
    ...(worktreeFiles.length > 0 ? [{ ...copyWords(worktreeFiles), worktreeFiles }] : []),
  ];
}

/** A start for a team. Rules that lapse are left out. */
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
