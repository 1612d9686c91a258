// Keeps git working around hidden files: it must neither trip over a mask nor commit one.
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { escapePath, isWithin, withHome } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { ENV_NAME } from "../env-files/entries.ts";
import { statOf, versionOf } from "../files/resolve.ts";
import { gitFolderOf, pathIn } from "../git/folder.ts";
import { git } from "../git/run.ts";
import { type Setting, settingsOf } from "../git/settings.ts";
import type { Mount, Site } from "./sandbox.ts";
import { ENV_FILE, type Likeness, standInFor } from "./stand-ins.ts";
import { keepFile } from "./support.ts";

/** With the signing settings carried over, a commit that cannot be signed fails and is not made unsigned. */
const CARRIED_OVER = `^(${[
  "user.(name|email|signingkey)|(commit|tag).gpgsign|gpg.(format|ssh.allowedsignersfile)",
  "init.defaultbranch|core.(autocrlf|excludesfile)|fetch.prune|pull.(ff|rebase)",
  "merge.(ff|conflictstyle)|rebase.auto(stash|squash)",
]
  .join("|")
  .replaceAll(".", "[.]")})$`;

/** Public keys, with which git checks signatures. */
const SIGNERS = "gpg.ssh.allowedsignersfile";
/** A hidden folder that holds more tracked files than this stays unreadable. */
const MOST_STAND_INS = 1000;

/** An entry of git's index. */
interface Tracked {
  name: string;
  mode: string;
  size: number;
}

interface View {
  mounts: Mount[];
  /** The name, in the support folder, of git's system-wide config. */
  config: string;
}

export class GitView {
  readonly #site: Site;
  readonly #answers = new Map<string, { stamp: string; answer: Promise<string[] | undefined> }>();

  #owners: { stamp: string; setup: object | undefined; settings: Promise<Setting[]> } | undefined;

  constructor(site: Site) {
    this.#site = site;
  }

  /** `support` is where commands see the support folder. `envFiles` are those that the owner names. */
  async of(
    mounts: readonly Mount[],
    support: string,
    { settings: more, setup }: { settings: Record<string, string>; setup: object | undefined },
    envFiles: string[],
  ): Promise<View> {
    const { root, home } = this.#site;
    // An unreadable env file crashes dev servers.
    const untrackedLikeness = ({ access, folder, path }: Mount): Likeness[] =>
      access === "hidden" &&
      !folder &&
      (ENV_NAME.test(basename(path)) || envFiles.includes(path.slice(root.length + 1)))
        ? [ENV_FILE]
        : [];
    const keep = (text: string): string => keepFile(this.#site.support, text);
    const hidden = mounts.filter(({ access, path }) => access === "hidden" && path.startsWith(`${root}/`));
    const byRepository = Map.groupBy(hidden, ({ path }) => repositoryOf(path, root));
    const likenesses = new Map<Mount, Likeness[]>();
    const untracked: string[] = [];
    const filtered: string[] = [];
    for (const [repository, group] of byRepository) {
      if (repository === undefined) continue;
      const nameOf = ({ path }: Mount): string => path.slice(repository.length + 1);
      const index = await this.#tracked(repository, group.map(nameOf));
      const shown = group.map((mount) => {
        const name = nameOf(mount);
        const tracked = index.filter((entry) => isWithin(name, entry.name));
        const pattern = `/${escapePath(name).replace(/\s/g, "?")}`;
        filtered.push(mount.folder ? `${pattern}/**` : pattern);
        if (tracked.length === 0) untracked.push(pattern);
        const files = tracked.length === 0 ? untrackedLikeness(mount) : likenessOf(mount, name, tracked);
        return { mount, files, names: files.map(({ path }) => name + path) };
      });
      const taken = await this.#otherwiseFiltered(
        repository,
        shown.flatMap(({ names }) => names),
      );
      for (const { mount, files, names } of shown)
        likenesses.set(mount, names.some((name) => taken.has(name)) ? [] : files);
    }

    const settings = await this.#settings(setup);
    const textAt = (path: string): string => tried(() => readFileSync(withHome(path, home), "utf8")) ?? "";
    const ignores = [
      textAt(settings["core.excludesfile"] ?? join(configHome(home), "git", "ignore")),
      ...untracked,
    ];
    const signers = settings[SIGNERS];
    const config = configText({
      "include.path": "/etc/gitconfig",
      ...settings,
      ...more,
      ...(signers && { [SIGNERS]: join(support, keep(textAt(signers))) }),
      "core.excludesfile": join(support, keep(ignores.join("\n"))),
      "core.attributesfile": join(
        support,
        keep(filtered.map((line) => `${line} filter=interlock\n`).join("")),
      ),
      // A command cannot prune objects, so packing them would only copy them.
      "gc.auto": "0",
      "maintenance.auto": "false",
      // Other worktrees' logs are read-only, and git gc would fail for trying to shorten them.
      "gc.reflogexpire": "never",
      "gc.reflogexpireunreachable": "never",
      // Whatever a stand-in says, git takes the content that it already has, and fails if it has none.
      "filter.interlock.clean": "git cat-file blob :0:%f",
      "filter.interlock.smudge": "cat",
      "filter.interlock.required": "true",
    });
    const withStandIn = (mount: Mount): Mount => {
      const files = likenesses.get(mount) ?? untrackedLikeness(mount);
      return files.length === 0 ? mount : { ...mount, standIn: standInFor(this.#site.support, files) };
    };
    return { mounts: mounts.map(withStandIn), config: keep(config) };
  }

  /** Only --debug tells the size that the index has recorded. It follows the NUL that ends each name. */
  async #tracked(repository: string, names: string[]): Promise<Tracked[]> {
    const args = [
      "ls-files",
      "-z",
      "--stage",
      "--debug",
      "--",
      ...names.filter((name) => name.isWellFormed()),
    ];
    const fields =
      (await this.#ask(`index ${repository}`, indexStamp(repository, names), repository, args)) ?? [];
    return [...fields.join("\0").matchAll(/(\d+) \w+ \d\t([^\0]*)\0[^\0]*?size: (\d+).*\n/g)].map(
      ([, mode = "", name = "", size]) => ({ name, mode, size: Number(size) }),
    );
  }

  /** A repository's own filter, such as git-crypt's, wins over ours and would commit the stand-in. */
  async #otherwiseFiltered(repository: string, all: string[]): Promise<Set<string>> {
    const names = all.filter((name) => name.isWellFormed());
    if (names.length === 0) return new Set();
    const folders = new Set(names.flatMap(foldersAbove));
    const own = gitFolderOf(repository) ?? repository;
    const sources = [
      join(pathIn(join(own, "commondir"), own) ?? own, "info/attributes"),
      ...folders.values().map((folder) => join(repository, folder, ".gitattributes")),
    ];
    const stamp = indexStamp(repository, names) + versionOf(sources);
    const args = ["check-attr", "-z", "filter", "--", ...names];
    const fields = await this.#ask(`attributes ${repository}`, stamp, repository, args);
    return new Set(fields ? names.filter((_, index) => fields[index * 3 + 2] !== "unspecified") : []);
  }

  /** Only the owner's own files are read: a repository's config must not choose what the host opens. */
  async #settings(setup: object | undefined): Promise<Record<string, string>> {
    const { root, home } = this.#site;
    const stamp = versionOf([join(home, ".gitconfig"), join(configHome(home), "git", "config")]);
    if (this.#owners?.stamp !== stamp || this.#owners.setup !== setup)
      this.#owners = { stamp, setup, settings: settingsOf(root, home, CARRIED_OVER) };
    const settings = (await this.#owners.settings).filter(({ owners }) => owners);
    return Object.fromEntries(settings.map(({ key, value }) => [key, value]));
  }

  #ask(topic: string, stamp: string, cwd: string, args: string[]): Promise<string[] | undefined> {
    const known = this.#answers.get(topic);
    const answer = known?.stamp === stamp ? known.answer : git(cwd, this.#site.home, args);
    this.#answers.set(topic, { stamp, answer });
    return answer;
  }
}

/**
 * An unreadable tracked file stops `git diff` and `git stash`, and git calls one changed, without looking
 * inside, if its size or mode is not the index's. Only plain files pass through a filter.
 */
function likenessOf({ folder }: Mount, name: string, tracked: Tracked[]): Likeness[] {
  const plain = tracked.every((entry) => entry.mode.startsWith("100") && (entry.name !== name) === folder);
  if (!plain || tracked.length > MOST_STAND_INS) return [];
  // A file in conflict has an entry for each side.
  return [...new Map(tracked.map((entry) => [entry.name, entry])).values()].map((entry) => ({
    path: entry.name.slice(name.length),
    size: entry.size,
    executable: entry.mode === "100755",
  }));
}

function foldersAbove(name: string): string[] {
  return name === "." ? [] : [dirname(name), ...foldersAbove(dirname(name))];
}

function indexStamp(repository: string, names: string[]): string {
  return versionOf([`${gitFolderOf(repository)}/index`]) + names.join("\0");
}

function repositoryOf(path: string, root: string): string | undefined {
  if (path === root) return undefined;
  return statOf(`${dirname(path)}/.git`) ? dirname(path) : repositoryOf(dirname(path), root);
}

function configHome(home: string): string {
  return process.env["XDG_CONFIG_HOME"] ?? join(home, ".config");
}

export function configText(settings: Record<string, string>): string {
  const lines = Object.entries(settings).map(([key, value]) => {
    const parts = key.split(".");
    const section = parts.length > 2 ? `${parts[0]} "${parts.slice(1, -1).join(".")}"` : parts[0];
    return `[${section}]\n\t${parts.at(-1)} = "${value.replace(/["\\]/g, "\\$&")}"\n`;
  });
  return lines.join("");
}
