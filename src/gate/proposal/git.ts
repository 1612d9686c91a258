// Committing, signing and fetching, as the owner's own git does them.
import { isDeepStrictEqual } from "node:util";
import { findProgram } from "../../base/programs.ts";
import { withHome } from "../../policy/path-pattern.ts";
import { remotePlaceOf } from "../../policy/remote-url.ts";
import { namesAgentsFile, ownersShell } from "../broker/owner.ts";
import { statOf } from "../files/resolve.ts";
import { remoteUrlOf, settingsOf, signingKeyOf, valueIn } from "../git/settings.ts";
import type { Suggestion, Survey } from "./suggestion.ts";
import { GRANT_WORDS } from "./words.ts";

export async function suggestGit(survey: Survey): Promise<Suggestion[]> {
  const { project, scope } = survey;
  if (!statOf(`${scope.root}/.git`)) return [];
  const text = GRANT_WORDS.commit;
  return [
    ...(project.grants.includes("commit") ? [] : [{ topic: "commit", text, grant: "commit" } as const]),
    ...(await suggestSigning(survey)),
    ...(await suggestRemotes(survey)),
  ];
}

async function suggestSigning({ gate, project, scope, shell, note }: Survey): Promise<Suggestion[]> {
  const { always, format, key, program: name } = await signingKeyOf(scope.root, scope.home);
  if (!always) return [];
  const program = findProgram(withHome(name, scope.home), ownersShell(gate, project)["PATH"]);
  if (!key || !program || namesAgentsFile(gate, program)) {
    const cause = key ? `${name} is missing, or an agent could change it` : "user.signingKey is not set";
    note(`Commits in the sandbox will fail, because the host cannot sign them: ${cause}.`);
    return [];
  }
  const keyring = format !== "ssh" && shell["GNUPGHOME"]?.startsWith("/") && shell["GNUPGHOME"];
  const signing = { format, key, program, ...(keyring && { keyring }) };
  if (isDeepStrictEqual(signing, project.signing)) return [];
  const text = `The host signs commits, and nothing else, with your key ${key}. Agents never see it.`;
  return [{ topic: "signing", text, set: [[["signing"], signing]] }];
}

async function suggestRemotes({ gate, project, scope, shell, note }: Survey): Promise<Suggestion[]> {
  const settings = await settingsOf(scope.root, scope.home, String.raw`^(remote\..+\.url|core\.sshcommand)$`);
  const remotes: Record<string, string> = {};
  for (const { key } of settings) {
    const name = /^remote\.([\w./-]+)\.url$/.exec(key)?.[1];
    const value = name === undefined ? "" : await remoteUrlOf(scope.root, scope.home, name);
    if (name === undefined || !remotePlaceOf(value) || /\s/.test(value)) continue;
    if (/^https?:\/\/[^/]*(:[^/]*|[^/]{20})@/.test(value))
      note(
        `The URL of the remote ${name} holds a credential, which agents can read. Move it to a credential helper.`,
      );
    else remotes[name] ??= value;
  }
  const overSsh = Object.values(remotes).some((url) => remotePlaceOf(url)?.ssh);
  const sshCommand =
    (overSsh && (shell["GIT_SSH_COMMAND"] || valueIn(settings, "core.sshcommand"))) || undefined;
  if (sshCommand && namesAgentsFile(gate, sshCommand)) {
    note(`The host will not fetch: git's SSH command names a file that agents can change (${sshCommand}).`);
    return [];
  }
  if (isDeepStrictEqual(remotes, { ...project.remotes }) && sshCommand === project.sshCommand) return [];
  const list = Object.entries(remotes).map(([name, url]) => `${name} (${url})`);
  const text =
    list.length > 0
      ? `The host fetches for agents from ${list.join(", ")} with your credentials${sshCommand ? `, by running ${sshCommand}` : ""}. It never pushes.`
      : "The host no longer fetches from any remote.";
  return [
    {
      topic: "remotes",
      text,
      set: [
        [["remotes"], remotes],
        [["sshCommand"], sshCommand],
      ],
    },
  ];
}
