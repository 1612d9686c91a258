// The keys of each env file that commands could have.
import { basename, dirname, join } from "node:path";
import { shown } from "../../policy/paths.ts";
import { someOf } from "../changes/describe.ts";
import { type Entry, ENV_NAME, readEnvFile } from "../env-files/entries.ts";
import { DEPLOYED, harmlessIn } from "../env-files/harmless.ts";
import { hiddenIn } from "../files/guards.ts";
import type { Suggestion, Survey } from "./suggestion.ts";

export interface FoundEnvFile {
  name: string;
  entries: Entry[];
}

const MOST_FILES = 50;
const SAMPLES = [".env.example", ".env.sample", ".env.template"];

export function envFilesIn({ scope, tree }: Survey): FoundEnvFile[] {
  return hiddenIn(scope, tree)
    .map((path) => shown(scope, path))
    .filter((name) => ENV_NAME.test(basename(name)) && !DEPLOYED.test(name))
    .toSorted()
    .slice(0, MOST_FILES)
    .flatMap((name) => {
      const entries = readEnvFile(scope.root, name)?.entries;
      return entries ? { name, entries } : [];
    });
}

export function suggestEnv({ project, scope }: Survey, files: FoundEnvFile[]): Suggestion[] {
  return files.flatMap(({ name, entries }): Suggestion[] => {
    const samples = sampledIn(scope.root, name, entries);
    const { keys, logins } = harmlessIn(entries, samples);
    const now = project.envFiles[name];
    const had = typeof now === "object" && now.whileHarmless ? now.keys : [];
    const fresh = keys.filter((key) => !had.includes(key));
    // A choice that the owner made stands. An earlier guess grows with the file.
    if (fresh.length === 0 || (now !== undefined && had.length === 0)) return [];
    const hidden = [...new Set(entries.map(({ key }) => key))].filter((key) => !keys.includes(key));
    const freshLogins = logins.filter((key) => fresh.includes(key));
    const text = [
      `Of ${name}, agents can read ${someOf(fresh)}, while the values are plainly no secret or lead only to this machine.`,
      ...(freshLogins.length > 0
        ? [`That includes the login of a local service, in ${freshLogins.join(", ")}.`]
        : []),
      ...(hidden.length > 0 ? [`Hidden: ${someOf(hidden)}.`] : []),
    ].join(" ");
    return [
      {
        topic: "env",
        text,
        set: [
          [
            ["envFiles", name],
            {
              keys: [...had, ...fresh],
              whileHarmless: true,
              ...(Object.keys(samples).length > 0 && { samples }),
            },
          ],
        ],
      },
    ];
  });
}

/** The values that only a sample file shows to be no secret. They are kept in the policy, since an agent can write that file. */
function sampledIn(root: string, name: string, entries: Entry[]): Record<string, string> {
  const files = SAMPLES.map((sample) => join(dirname(name), sample)).filter((sample) => sample !== name);
  const published = new Map(
    files.flatMap((file) => readEnvFile(root, file)?.entries ?? []).map(({ key, value }) => [key, value]),
  );
  const { keys, logins } = harmlessIn(entries, {});
  const sampled = entries.filter(
    ({ key, value }) => published.get(key) === value && (!keys.includes(key) || logins.includes(key)),
  );
  return Object.fromEntries(sampled.map(({ key, value }) => [key, value]));
}
