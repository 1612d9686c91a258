// Installing: the owner's registries and certificates, the servers that a lockfile names, and new worktrees.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { tried } from "../../wire/result.ts";
import { ownersShell } from "../broker/owner.ts";
import { ignoreTest } from "../files/ignores.ts";
import { readTextFile } from "../files/text-file.ts";
import { statOf } from "../files/resolve.ts";
import { connectionTo } from "../network/clearance.ts";
import { tokenPlace } from "../registries/front.ts";
import { addressOfRegistry, withRegistries } from "../registries/list.ts";
import { ownersRegistries } from "../registries/settings/owner.ts";
import type { FoundEnvFile } from "./env.ts";
import { opening, type Suggestion, type Survey } from "./suggestion.ts";
import { copyWords, setupWords } from "./words.ts";

/** Each with the command that installs just what it names. Of those in one group, only the first counts. */
const LOCKFILES: Record<string, string>[] = [
  {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
  },
  { "uv.lock": "uv sync --frozen", "poetry.lock": "poetry install" },
  { "Gemfile.lock": "bundle install" },
];
/** How each says where a package comes from. Their other addresses, such as for funding, are no downloads. */
const DOWNLOADS = {
  "package-lock.json": '^ *"resolved": "',
  "yarn.lock": '^ *resolved "',
  "pnpm-lock.yaml": "^ *resolution: .*tarball: ",
  "uv.lock": '^[^#\\n]*(?:url|registry) = "',
  "poetry.lock": '^url = "',
  "Gemfile.lock": "^ *remote: ",
};
const MOST_HOSTS = 10;

export async function suggestRegistries(survey: Survey): Promise<Suggestion[]> {
  const { gate, project, scope, shell, note } = survey;
  const searchPath = ownersShell(gate, project)["PATH"] ?? "";
  const found = await ownersRegistries({ home: scope.home, root: scope.root, shell, searchPath });
  found.notes.forEach(note);

  const suggestions: Omit<Suggestion, "topic">[] = [];
  for (const [url, entries] of Map.groupBy(found.registries, (entry) => entry.url)) {
    const stored = await Promise.all(
      entries.map((entry) => gate.secrets.get(tokenPlace(scope.project, entry)).catch(() => undefined)),
    );
    const tokens = entries.flatMap(({ authorization, ...entry }, index) =>
      authorization && authorization !== stored[index] ? { ...entry, authorization } : [],
    );
    const rules = opening(scope, addressOfRegistry(url));
    const known = entries.every(({ authorization: _secret, ...entry }) =>
      project.registries.some((each) => JSON.stringify(each) === JSON.stringify({ ...each, ...entry })),
    );
    if (known && tokens.length + rules.length === 0) continue;
    const users = entries.map(({ tool, name }) => (name && name !== "default" ? `${tool}'s ${name}` : tool));
    const token = ` The host keeps your ${stored.some(Boolean) ? "new " : ""}token in its vault, and adds it only to downloads.`;
    suggestions.push({
      text: `Commands can download from ${url} (${users.join(", ")}).${tokens.length > 0 ? token : ""}`,
      rules,
      tokens,
    });
  }
  const registries = withRegistries(
    project.registries,
    found.registries.map(({ authorization: _secret, ...entry }) => entry),
  );
  if (suggestions.length > 0) suggestions.push({ set: [[["registries"], registries]] });

  const sources = [
    ...found.defaults.map(({ tool, url }) => ({
      address: addressOfRegistry(url),
      source: `${tool}'s own registry`,
    })),
    ...lockedHosts(survey),
  ];
  for (const [address, [first]] of Map.groupBy(sources, (each) => each.address)) {
    const rules = registries.some(({ url }) => addressOfRegistry(url) === address)
      ? []
      : opening(scope, address);
    if (rules.length > 0)
      suggestions.push({ text: `Commands can reach ${address} (${first?.source}).`, rules });
  }
  const certificates = [...new Set([...project.certificates, ...found.certificates])];
  if (!isDeepStrictEqual(certificates, project.certificates))
    suggestions.push({
      text: `Commands trust the certificates in ${found.certificates.join(", ")}.`,
      set: [[["certificates"], certificates]],
    });
  return suggestions.map((each) => ({ ...each, topic: "registries" }));
}

export function suggestWorktrees(
  { project, scope: { root }, tree }: Survey,
  envFiles: FoundEnvFile[],
): Suggestion[] {
  if (!statOf(`${root}/.git`)) return [];
  const ignored = ignoreTest(root);
  const worktreeFiles = envFiles
    .map(({ name }) => name)
    .filter(
      (name) =>
        /^[\w./@-]+$/.test(name) && ignored(join(root, name)) && !project.worktreeFiles.includes(name),
    );
  const installs = LOCKFILES.flatMap(
    (group) => Object.entries(group).find(([name]) => tree.files.includes(name))?.[1] ?? [],
  );
  const setup = project.worktreeSetup === undefined ? installs.join(" && ") : "";
  const suggestions: (Suggestion | false)[] = [
    worktreeFiles.length > 0 && {
      topic: "worktrees",
      ...copyWords(worktreeFiles),
      worktreeFiles,
    },
    setup !== "" && {
      topic: "worktrees",
      ...setupWords(setup),
      set: [[["worktreeSetup"], setup]],
    },
  ];
  return suggestions.filter((each) => each !== false);
}

function lockedHosts({ scope }: Survey): { address: string; source: string }[] {
  return Object.entries(DOWNLOADS).flatMap(([name, lead]) => {
    const text = readTextFile(join(scope.root, name), Infinity)?.text ?? "";
    const hosts = new Set(
      text
        .matchAll(new RegExp(`${lead}https://([\\w.-]{1,253})[/"]`, "gm"))
        .map(([, host = ""]) => host.toLowerCase()),
    );
    return [...hosts]
      .filter((host) => host.includes(".") && tried(() => connectionTo(host))?.local === false)
      .slice(0, MOST_HOSTS)
      .map((address) => ({ address, source: `named by ${name}` }));
  });
}
