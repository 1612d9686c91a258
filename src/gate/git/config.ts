// Which changes to a repository's config can be kept with nobody asked. Whatever is not listed cannot.
import { dirname, isAbsolute } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { nameFromBytes } from "../files/names.ts";
import { realPath } from "../files/resolve.ts";
import { listConfig } from "./run.ts";

/** Both are bytes held as Latin-1. Git has put the key in lower case, except for its subsection. */
interface Setting {
  key: string;
  /** A key that stands alone has none, and means true. */
  value: string | undefined;
}

interface Place {
  file: string;
  root: string;
}

type Check = RegExp | ((value: string, config: Place & { keys: Set<string> }) => boolean);
/** Keys, with `*` for a subsection, and the values that they may have. */
type Allowed = Record<string, Check>;

const UNREADABLE = "(git cannot read the file)";

const ANY = /^/;
const BOOLEAN = /^(true|false|yes|no|on|off|1|0|)$/i;
const WORD = /^\w[\w-]*$/;
const REF = /^[^-\s]\S*$/;
/** No part of an address starts with a dash, which ssh would take for an option. */
const HOST = String.raw`(\w[\w.%+~:-]*@)?(\w[\w.-]*|\[[\da-f:]+\])`;
const PATH = String.raw`[^\0-\x1f]*$`;
const ORDINARY_URL = new RegExp(
  String.raw`^((https|ssh)://${HOST}(:\d+)?/|(\w[\w.-]*@)?\w[\w.-]*:(?![-:]|//)|\.\.?/)${PATH}`,
);
/** Any other scheme, and `name::address`, starts the program git-remote-name. */
const HELPERLESS_URL = new RegExp(
  String.raw`${ORDINARY_URL.source}|^((http|git)://${HOST}|file://|/)${PATH}`,
);

/** Git takes a name that no remote has for a folder, and a push would run that folder's hooks. */
const REMOTE: Check = (name, { keys }) => name === "." || keys.has(`remote.${name}.url`);

const INNER_FOLDER: Check = (value, { file, root }) => {
  const path = isAbsolute(value) ? textOf(value) : `${dirname(file)}/${textOf(value)}`;
  const folder = tried(() => realPath(path)) ?? root;
  return folder !== root && isWithin(root, folder) && !/\/\.git(\/|$)/i.test(folder.slice(root.length));
};

const ANYWHERE: Allowed = {
  "branch.*.remote": REMOTE,
  "branch.*.pushremote": REMOTE,
  "branch.*.merge": REF,
  "branch.*.rebase": WORD,
  "branch.*.description": ANY,
  "branch.autosetupmerge": WORD,
  "branch.autosetuprebase": WORD,
  "core.repositoryformatversion": /^[01]$/,
  "core.sparsecheckout": BOOLEAN,
  "core.sparsecheckoutcone": BOOLEAN,
  "core.autocrlf": WORD,
  "core.eol": WORD,
  "core.quotepath": BOOLEAN,
  "core.untrackedcache": WORD,
  "index.sparse": BOOLEAN,
  "advice.detachedhead": BOOLEAN,
  "color.ui": WORD,
  "diff.algorithm": WORD,
  "init.defaultbranch": REF,
  "merge.conflictstyle": WORD,
  "merge.ff": WORD,
  "pull.ff": WORD,
  "pull.rebase": WORD,
  "push.autosetupremote": BOOLEAN,
  "rebase.autosquash": BOOLEAN,
  "rebase.autostash": BOOLEAN,
  "rerere.autoupdate": BOOLEAN,
  "rerere.enabled": BOOLEAN,
  "submodule.active": ANY,
  "submodule.*.active": BOOLEAN,
  "submodule.*.update": /^(checkout|rebase|merge|none)$/,
  "submodule.*.url": ORDINARY_URL,
  "user.email": ANY,
  "user.name": ANY,
};

/** A sparse checkout sets this. To take it away would switch off all that config.worktree says. */
const ADDED_ANYWHERE: Allowed = { "extensions.worktreeconfig": /^true$/ };

const FROM_INIT: Allowed = {
  "core.bare": /^false$/,
  "core.filemode": BOOLEAN,
  "core.ignorecase": BOOLEAN,
  "core.logallrefupdates": BOOLEAN,
  "core.precomposeunicode": BOOLEAN,
  "core.symlinks": BOOLEAN,
  "extensions.objectformat": WORD,
  "extensions.refstorage": /^(files|reftable)$/,
};

const IN_NESTED: Allowed = {
  ...ANYWHERE,
  ...ADDED_ANYWHERE,
  ...FROM_INIT,
  "core.bare": BOOLEAN,
  "core.worktree": INNER_FOLDER,
  "extensions.partialclone": REMOTE,
  "extensions.relativeworktrees": BOOLEAN,
  "remote.*.url": HELPERLESS_URL,
  "remote.*.pushurl": HELPERLESS_URL,
  "remote.*.fetch": REF,
  "remote.*.mirror": BOOLEAN,
  "remote.*.partialclonefilter": REF,
  "remote.*.promisor": BOOLEAN,
  "remote.*.tagopt": /^--(no-)?tags$/,
  "submodule.*.url": HELPERLESS_URL,
};

/** The keys whose addition, change or removal the owner must be asked about. An absent file is `undefined`. */
export async function riskySettings(
  before: Buffer | undefined,
  after: Buffer | undefined,
  context: { file: string; root: string },
): Promise<string[]> {
  const { file, root } = context;
  const name = file.slice(root.length);
  const nested = isWithin(root, file) && !/^\/\.git\/(worktrees\/[^/]+\/)?config(\.worktree)?$/i.test(name);
  // A nested repository's config goes when the repository does.
  if (nested && !after) return [];
  const [old, now] = await Promise.all([settingsIn(before), settingsIn(after)]);
  if (!old || !now) return [UNREADABLE];

  const fresh = !before && file.endsWith("/config");
  const addable = { ...ANYWHERE, ...ADDED_ANYWHERE, ...(fresh ? FROM_INIT : {}) };
  const watched = new Set([
    ...unlisted(old, nested ? IN_NESTED : ANYWHERE, context),
    ...unlisted(now, nested ? IN_NESTED : addable, context),
  ]);
  const among = (settings: Setting[]): Setting[] => settings.filter(({ key }) => watched.has(key));
  return differences(among(old), among(now)).map(textOf);
}

function unlisted(settings: Setting[], allowed: Allowed, place: Place): string[] {
  const checks = new Map(Object.entries(allowed));
  const config = { ...place, keys: new Set(settings.map(({ key }) => key)) };
  const passes = ({ key, value = "true" }: Setting): boolean => {
    if (value.length > LIMITS.pathChars) return false;
    const check = checks.get(key.replace(/\..*\./s, ".*."));
    return check instanceof RegExp ? check.test(value) : check?.(value, config) === true;
  };
  return settings.filter((setting) => !passes(setting)).map(({ key }) => key);
}

/** The keys whose values differ, or else those that moved: the last value wins, also across an include. */
function differences(old: Setting[], now: Setting[]): string[] {
  const [was, is] = [old, now].map((settings) => Map.groupBy(settings, ({ key }) => key));
  const keys = new Set([...old, ...now].map(({ key }) => key));
  const changed = [...keys].filter((key) => JSON.stringify(was?.get(key)) !== JSON.stringify(is?.get(key)));
  if (changed.length > 0) return changed;
  return [...new Set(now.filter(({ key }, index) => key !== old[index]?.key).map(({ key }) => key))];
}

async function settingsIn(bytes: Buffer | undefined): Promise<Setting[] | undefined> {
  const records = (bytes ? await listConfig(bytes) : "")?.split("\0").slice(0, -1);
  return records?.map((record) => {
    const [key = "", ...lines] = record.split("\n");
    return { key, value: lines.length > 0 ? lines.join("\n") : undefined };
  });
}

/** Text that is too long to be a name stays as it is. */
function textOf(latin1: string): string {
  return tried(() => nameFromBytes(Buffer.from(latin1, "latin1"))) ?? latin1;
}
