// Which unconfirmed commits are upstream's. Only a remote's own word counts: a command can write refs/remotes.
import { resolve } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { realPath } from "../files/resolve.ts";
import { linksOf, listed, reach } from "./objects.ts";
import { git } from "./run.ts";
import { KEPT, type Repository, settle } from "./sightings.ts";

/** Runs a program in the checkout, with nothing of an agent's to steer it. Gives its output, unless it fails. */
export type InSandbox = (argv: string[]) => Promise<string | undefined>;

const BRANCH_OR_TAG = /^([\da-f]{40}|[\da-f]{64})(?=\trefs\/(heads|tags)\/)/gm;

/** Settles each commit for good, unless a remote that might have had it gave no answer. */
export async function askRemotes(
  repository: Repository,
  folder: string,
  unconfirmed: string[],
  inSandbox: InSandbox,
): Promise<void> {
  const names = await remotesOf(repository, folder);
  if (!names) return;
  const answers = await Promise.all(
    names.map((name) => inSandbox(["git", "ls-remote", "--heads", "--tags", "--", name])),
  );
  const tips = [...new Set(answers.flatMap((text) => text?.match(BRANCH_OR_TAG)?.slice(0, KEPT) ?? []))];
  const history = await listed(repository, tips);
  const theirs = reach(await linksOf(repository, [...tips, ...history.keys()]), tips);
  settle(
    repository.database,
    folder,
    unconfirmed.filter((id) => theirs.has(id)),
    "upstream",
  );
  if (!answers.includes(undefined)) settle(repository.database, folder, unconfirmed, "command");
}

/** A remote that is a folder of the project says whatever a command wrote there, so it is left out. */
async function remotesOf({ root, home }: Repository, folder: string): Promise<string[] | undefined> {
  const settings = await git(root, home, ["config", "-z", "--get-regexp", String.raw`^remote\..+\.url$`]);
  if (!settings) return undefined;
  const remotes = settings.map((setting) => /^remote\.(.+)\.url\n(.*)$/.exec(setting) ?? []);
  const isOurs = (url: string): boolean => {
    if (/^[^/]+:/.test(url) && !url.startsWith("file://")) return false;
    const path = resolve(root, url.replace(/^file:\/\/[^/]*/, "").replace(/^~(?=\/)/, home));
    const spellings = [path, tried(() => realPath(path)) ?? path];
    return [root, folder.replace(/\/\.git$/, "")].some((ours) =>
      spellings.some((each) => isWithin(ours, each)),
    );
  };
  const barred = new Set(remotes.filter(([, , url = ""]) => isOurs(url)).map(([, name]) => name));
  return [...new Set(remotes.map(([, name = ""]) => name))].filter((name) => name && !barred.has(name));
}
