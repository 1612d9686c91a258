// The built-in rule on git's hooks, extended to where they really are and to what they run.
import { dirname, join, resolve } from "node:path";
import { GIT_HOOKS_RULE } from "../../policy/built-in.ts";
import { inRepositorySettings } from "../../policy/git-paths.ts";
import { isWithin, spelled } from "../../policy/path-pattern.ts";
import type { Rule } from "../../policy/rule.ts";
import type { Project } from "../../policy/schema.ts";
import { tried } from "../../wire/result.ts";
import { readWhole } from "../files/open.ts";
import { realPath, statOf, versionOf } from "../files/resolve.ts";
import { reachOf } from "./hook-scripts.ts";
import { gitSync } from "./run.ts";

type Watch = (path: string) => void;

interface Memo<T> {
  value: T;
  /** The version of each path that the value was worked out from. */
  versions: [path: string, version: string][];
  checkedAt: number;
}

interface Setup {
  /** The hooks folder, as the config spells it. */
  folder: string;
  /** Included config files, which could move it. */
  includes: string[];
  remotes: string[];
}

/** From githooks(5). */
export const HOOK_NAMES =
  `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
  commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive
  post-receive post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate
  fsmonitor-watchman p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change`.split(
    /\s+/,
  );
/** So many paths of a memo are looked at on every call, and the rest once in a while. */
const EAGER_PATHS = 10;
const RECHECK_MS = 1000;

const setups = new Map<string, Memo<Setup | undefined>>();
const known = new WeakMap<Setup, Memo<Rule[]>>();

export function hookRules(project: Project, root: string, home: string): Rule[] {
  const setup = project.removedRules.includes(GIT_HOOKS_RULE.pattern)
    ? undefined
    : gitSetupOf(project, root, home);
  if (!setup) return [];
  const rules = refreshed(known.get(setup), (watch) => rulesOf(setup, root, watch));
  known.set(setup, rules);
  return rules.value;
}

/** The same one until any of git's files of settings changes. Nothing, outside a repository. */
export function gitSetupOf({ gitFolders }: Project, root: string, home: string): Setup | undefined {
  const key = [root, ...gitFolders].join("\0");
  const setup = refreshed(setups.get(key), (watch) => setupOf(gitFolders, root, home, watch));
  setups.set(key, setup);
  return setup.value;
}

function refreshed<T>(memo: Memo<T> | undefined, work: (watch: Watch) => T): Memo<T> {
  const now = performance.now();
  if (memo) {
    const due = now - memo.checkedAt > RECHECK_MS;
    if (due) memo.checkedAt = now;
    const checked = due ? memo.versions : memo.versions.slice(0, EAGER_PATHS);
    if (checked.every(([path, version]) => versionOf([path]) === version)) return memo;
  }
  const versions = new Map<string, string>();
  const value = work((path) => {
    for (const each of withTarget(path)) if (!versions.has(each)) versions.set(each, versionOf([each]));
  });
  return { value, versions: [...versions], checkedAt: now };
}

function withTarget(path: string): string[] {
  return [path, tried(() => realPath(path)) ?? path];
}

/** Nothing, outside a repository. */
function setupOf(gitFolders: readonly string[], root: string, home: string, watch: Watch): Setup | undefined {
  const pointer = tried(() => readWhole(join(root, ".git"), ".git"))?.bytes.toString() ?? "";
  const own = resolve(root, /^gitdir: (.+)/.exec(pointer)?.[1] ?? ".git");
  const common = gitFolders[0] ?? own;
  // A new worktree is entered before git has made it.
  if (!statOf(join(root, ".git"))?.isDirectory()) watch(join(root, ".git"));
  watch(join(common, "config"));
  if (!statOf(join(common, "config"))) return undefined;
  watch(join(home, ".gitconfig"));
  watch(join(process.env["XDG_CONFIG_HOME"] || join(home, ".config"), "git", "config"));
  watch(join(own, "config.worktree"));

  const setup: Setup = { folder: join(common, "hooks"), includes: [], remotes: [] };
  const settings = pathSettings(
    root,
    home,
    String.raw`^(remote\..*\.url|core\.hookspath|include(if\..*)?\.path)$`,
  );
  for (const { file, key, value } of settings) {
    if (key === "core.hookspath") setup.folder = resolve(root, value || "/");
    else if (key.startsWith("remote.")) setup.remotes.push(key.slice("remote.".length, -".url".length));
    else setup.includes.push(resolve(root, dirname(file), value));
    if (key.startsWith("includeif.onbranch:")) watch(join(own, "HEAD"));
  }
  for (const path of [
    ...setup.includes,
    ...settings.map(({ file }) => resolve(root, file)),
    "/etc/gitconfig",
  ])
    watch(path);
  return setup;
}

/** The settings in files whose keys match, in the order that git reads them. */
function pathSettings(
  cwd: string,
  home: string,
  keys: string,
): { file: string; key: string; value: string }[] {
  const args = ["config", "-z", "--show-origin", "--type=path", "--get-regexp", keys];
  const records = gitSync(cwd, home, args).matchAll(/file:([^\0]*)\0([^\0\n]*)\n([^\0]*)\0/g);
  return Array.from(records, ([, file = "", key = "", value = ""]) => ({ file, key, value }));
}

function rulesOf({ folder, includes }: Setup, root: string, watch: Watch): Rule[] {
  watch(folder);
  const [, real = folder] = withTarget(folder);
  const hooks = HOOK_NAMES.map((name) => join(real, name));
  const { files, configs } = reachOf(hooks.filter(statOf), root, watch);

  const inProject = (path: string): boolean => path !== root && isWithin(root, path);
  const places = [
    ...(real === root ? hooks : [`${real}/`]),
    ...(folder === real ? [] : [folder]),
    ...includes.flatMap(withTarget),
    ...[...files].filter(
      (path) => (real === root || !isWithin(real, path)) && !path.includes("/node_modules/", root.length),
    ),
  ];
  const patterns = places
    .filter((path) => inProject(path) && !inRepositorySettings(path.slice(root.length)))
    .map((path) => `.${spelled(path.slice(root.length))}`);
  return [...new Set([...patterns, ...configs])].map((pattern) => ({
    ...GIT_HOOKS_RULE,
    pattern: `write(${pattern})`,
    except: pattern.startsWith("./") ? [] : ["node_modules/"],
  }));
}
