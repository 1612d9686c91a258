// Keeps git working around hidden files: it must neither trip over a mask nor commit one.
import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { escapePath } from "../../policy/path-pattern.ts";
import { onDisk } from "../files/names.ts";
import { statOf } from "../files/resolve.ts";
import { git } from "../git.ts";
import type { Mount, Site } from "./sandbox.ts";

const STAND_IN = `# Interlock stand-in. The real file is hidden from agents, and this one is read-only.
# The owner can give commands a variable with: interlock project env NAME=VALUE
`;
/** With the signing settings carried over, a commit that cannot be signed fails and is not made unsigned. */
const CARRIED_OVER = String.raw`^(user\.(name|email|signingkey)|(commit|tag)\.gpgsign|gpg\.format|init\.defaultbranch|core\.(autocrlf|excludesfile))$`;

interface View {
  mounts: Mount[];
  /** The name, in the support folder, of git's system-wide config. */
  config: string;
}

export class GitView {
  readonly #site: Site;
  readonly #answers = new Map<string, { stamp: string; answer: Promise<string[] | undefined> }>();

  constructor(site: Site) {
    this.#site = site;
  }

  /** `support` is where commands see the support folder. */
  async of(mounts: readonly Mount[], support: string): Promise<View> {
    const { root, home } = this.#site;
    const hidden = mounts.filter(({ access, path }) => access === "hidden" && path.startsWith(`${root}/`));
    const byRepository = Map.groupBy(hidden, ({ path }) => repositoryOf(path, root));
    const tracked = new Set<string>();
    const untracked: string[] = [];
    const filtered: string[] = [];
    for (const [repository, group] of byRepository) {
      if (repository === undefined) continue;
      const names = group.map(({ path }) => path.slice(repository.length + 1));
      const known = await this.#tracked(repository, names);
      for (const name of names) {
        if (known.has(name)) tracked.add(`${repository}/${name}`);
        (known.has(name) ? filtered : untracked).push(`/${escapePath(name).replace(/\s/g, "?")}`);
      }
    }

    const { "core.excludesfile": ownersIgnores, ...settings } = await this.#settings();
    const ignoreFile = ownersIgnores?.replace(/^~/, home) ?? join(configHome(home), "git", "ignore");
    const ignores = [existsSync(ignoreFile) ? readFileSync(ignoreFile, "utf8") : "", ...untracked];
    const config = configText({
      "include.path": "/etc/gitconfig",
      ...settings,
      "core.excludesfile": join(support, this.#keep(ignores.join("\n"))),
      "core.attributesfile": join(
        support,
        this.#keep(filtered.map((line) => `${line} filter=interlock\n`).join("")),
      ),
      // Whatever a tracked file's stand-in says, git takes the content that it already has.
      "filter.interlock.clean": "git cat-file blob :0:%f",
      "filter.interlock.smudge": "cat",
      "filter.interlock.required": "true",
    });
    return { mounts: mounts.map((mount) => this.#withStandIn(mount, tracked)), config: this.#keep(config) };
  }

  /** An unreadable env file crashes dev servers, and an unreadable tracked file stops `git diff`. */
  #withStandIn(mount: Mount, tracked: Set<string>): Mount {
    if (mount.access !== "hidden" || mount.folder) return mount;
    if (!tracked.has(mount.path)) {
      const envFile = /^\.env(\.|$)|\.env$/i.test(basename(mount.path));
      return envFile ? { ...mount, standIn: join(this.#site.support, this.#keep(STAND_IN)) } : mount;
    }
    // Git calls a file of another size or mode changed without looking inside.
    const { size = 0, mode = 0 } = statOf(mount.path) ?? {};
    const text = STAND_IN.padEnd(Math.min(size, 1 << 20), "\n").slice(0, size);
    return { ...mount, standIn: join(this.#site.support, this.#keep(text, mode & 0o100 ? 0o500 : 0o400)) };
  }

  async #tracked(repository: string, names: string[]): Promise<Set<string>> {
    const gitFolder = statOf(`${repository}/.git`)?.isDirectory();
    // The index of a linked worktree is elsewhere, so git is asked every time.
    const stamp = gitFolder
      ? stampOf([`${repository}/.git/index`]) + names.join("\0")
      : String(performance.now());
    const args = ["ls-files", "-z", "--", ...names.filter((name) => name.isWellFormed())];
    return new Set(await this.#ask(repository, stamp, repository, args));
  }

  /** Only the owner's own files are read: a repository's config must not choose what the host opens. */
  async #settings(): Promise<Record<string, string>> {
    const { root, home } = this.#site;
    const stamp = stampOf([join(home, ".gitconfig"), join(configHome(home), "git", "config")]);
    const args = ["config", "--includes", "--show-scope", "-z", "--get-regexp", CARRIED_OVER];
    const fields = (await this.#ask("settings", stamp, root, args)) ?? [];
    const owners = fields.filter(
      (_, index) => index % 2 === 1 && ["global", "system"].includes(fields[index - 1] ?? ""),
    );
    return Object.fromEntries(
      owners.map((field) => field.split("\n")).map(([key = "", value = "true"]) => [key, value]),
    );
  }

  #ask(topic: string, stamp: string, cwd: string, args: string[]): Promise<string[] | undefined> {
    const known = this.#answers.get(topic);
    const answer = known?.stamp === stamp ? known.answer : git(cwd, this.#site.home, args);
    this.#answers.set(topic, { stamp, answer });
    return answer;
  }

  /** Files are named by their content, so a running command's files never change under it. */
  #keep(text: string, mode = 0o400): string {
    const name = hash("sha256", `${mode} ${text}`).slice(0, 20);
    const path = join(this.#site.support, name);
    if (!existsSync(path)) writeFileAtomic.sync(path, onDisk(text), { mode, fsync: false });
    return name;
  }
}

function repositoryOf(path: string, root: string): string | undefined {
  if (path === root) return undefined;
  return statOf(`${dirname(path)}/.git`) ? dirname(path) : repositoryOf(dirname(path), root);
}

function configHome(home: string): string {
  return process.env["XDG_CONFIG_HOME"] ?? join(home, ".config");
}

function stampOf(paths: string[]): string {
  return paths
    .map(statOf)
    .map((stats) => `${stats?.ino} ${stats?.ctimeMs} `)
    .join("");
}

function configText(settings: Record<string, string>): string {
  const lines = Object.entries(settings).map(([key, value]) => {
    const parts = key.split(".");
    const section = parts.length > 2 ? `${parts[0]} "${parts[1]}"` : parts[0];
    return `[${section}]\n\t${parts.at(-1)} = "${value.replace(/["\\]/g, "\\$&")}"\n`;
  });
  return lines.join("");
}
