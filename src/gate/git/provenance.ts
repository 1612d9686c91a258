// Whose content a file holds. Whatever cannot be shown to be the owner's or upstream's is not vouched for.
import { LIMITS } from "../../base/limits.ts";
import { merge } from "../text/merge.ts";
import { type Entry, entriesAt, idOf, type Links, linksOf, listed, reach, readObjects } from "./objects.ts";
import { enrolledFolder, type Maker, makersIn, type Repository } from "./sightings.ts";
import { askRemotes, type InSandbox } from "./upstream.ts";

interface Content {
  path: string;
  /** None for a file that was deleted. A link's are its target. */
  bytes: Buffer | undefined;
  /** What the file held before, which nobody doubts. */
  trusted?: Buffer | undefined;
  link: boolean;
  executable: boolean;
}

/** The commit that is checked out, and the newest of its ancestors. */
interface History {
  head: string;
  links: Links;
}

/** What stands at one path in a commit. */
type At = (commit: string) => Entry;

const TRUSTED: (Maker | undefined)[] = ["owner", "upstream"];
/** Most content comes from a commit this near, and is found without reading the rest. */
const NEAR_COMMITS = 20;
const MERGED_VERSIONS = 12;

/** The paths (absolute, under root) whose given content stands at that path in a commit of the owner's or of upstream's. */
export async function vouchedFor(
  repository: Repository,
  files: Content[],
  inSandbox: InSandbox,
): Promise<Set<string>> {
  const { database, root } = repository;
  const folder = enrolledFolder(repository);
  const inside = files.filter(({ path }) => path.startsWith(`${root}/`));
  if (!folder || inside.length === 0) return new Set();
  const history = await historyOf(repository, inside);
  const madeBy = (kinds: (Maker | undefined)[]): string[] =>
    [...makersIn(database, folder)].filter(([, maker]) => kinds.includes(maker)).map(([id]) => id);

  const vouched = await foundIn(repository, history, madeBy(TRUSTED), inside);
  const rest = inside.filter(({ path }) => !vouched.has(path));
  const unconfirmed = rest.length > 0 ? madeBy(["unconfirmed"]) : [];
  if (unconfirmed.length === 0) return vouched;
  // The remotes are asked only if their answer could matter.
  const deleted = rest.some(({ bytes }) => !bytes) && unconfirmed.some((id) => history.links.has(id));
  if (!deleted && (await foundIn(repository, history, madeBy([...TRUSTED, "unconfirmed"]), rest)).size === 0)
    return vouched;
  await askRemotes(repository, folder, unconfirmed, inSandbox);
  return new Set([...vouched, ...(await foundIn(repository, history, madeBy(TRUSTED), rest))]);
}

/** For content, history only says where to look first. A deletion rests on it, so then it is verified. */
async function historyOf(repository: Repository, files: Content[]): Promise<History> {
  const links = await listed(repository, ["HEAD"]);
  const [head = ""] = links.keys();
  return { head, links: files.every(({ bytes }) => bytes) ? links : await linksOf(repository, links.keys()) };
}

async function foundIn(
  repository: Repository,
  history: History,
  commits: string[],
  files: Content[],
): Promise<Set<string>> {
  const counted = new Set(commits);
  const ancestors = [...reach(history.links, [history.head])].filter((id) => counted.has(id));
  // Half of the search is kept for other branches, however long this one is.
  const order = new Set([...ancestors.slice(0, LIMITS.searchedCommits / 2), ...commits]);
  const searched = [...order].slice(0, LIMITS.searchedCommits);
  const newest = newestOf(history, ancestors);
  const nameOf = ({ path }: Content): string => path.slice(repository.root.length + 1);

  const found = new Set<string>();
  const rounds = searched.length > NEAR_COMMITS ? [searched.slice(0, NEAR_COMMITS), searched] : [searched];
  for (const some of rounds) {
    const open = files.filter(({ path }) => !found.has(path));
    if (open.length === 0 || some.length === 0) break;
    const entryAt = await entriesAt(
      repository,
      [history.head, ...newest, ...some].filter(Boolean),
      open.map(nameOf),
    );
    for (const file of open) {
      const at = (commit: string): Entry => entryAt(commit, nameOf(file));
      const forms = formsOf(file, some[0] ?? "");
      // A file that no commit ever had is not one that history deleted.
      const stands = file.bytes
        ? some.some((id) => forms.includes(at(id)))
        : some.some(at) && isDeleted(history, newest, at);
      const replays = file.bytes ? isMerged : isDropped;
      if (stands || (some === searched && (await replays(repository, file, some, at)))) found.add(file.path);
    }
  }
  return found;
}

/** Whether it is what the file held, with the difference between two of its versions merged in. */
async function isMerged(repository: Repository, file: Content, commits: string[], at: At): Promise<boolean> {
  const { bytes, trusted } = file;
  if (!bytes || !trusted) return false;
  const ids = [...new Set(commits.map(at))].flatMap((entry) =>
    entry?.startsWith(`${modeOf(file)} `) ? entry.split(" ").slice(1) : [],
  );
  const versions = [...(await readObjects(repository, ids.slice(0, MERGED_VERSIONS))).values()].map(
    ({ body }) => body,
  );
  const deadline = performance.now() + LIMITS.diffMs;
  return versions.some((base) =>
    versions.some((theirs) => merge(base, trusted, theirs, deadline - performance.now())?.equals(bytes)),
  );
}

/** Whether one of the commits deleted just what the file held, as when that commit is cherry-picked. */
async function isDropped(
  repository: Repository,
  { trusted }: Content,
  commits: string[],
  at: At,
): Promise<boolean> {
  if (!trusted) return false;
  const blob = idOf("blob", trusted, commits[0] ?? "");
  const held = new Set(commits.filter((id) => at(id)?.endsWith(blob)));
  if (held.size === 0) return false;
  const links = await linksOf(
    repository,
    commits.filter((id) => at(id) === null),
  );
  return links.values().some((parents) => parents.some((id) => held.has(id)));
}

function modeOf({ link, executable }: Content): string {
  return link ? "120000" : executable ? "100755" : "100644";
}

/** Those that are not ancestors of one another. */
function newestOf({ links }: History, commits: string[]): string[] {
  const older = reach(
    links,
    commits.flatMap((id) => links.get(id) ?? []),
  );
  return commits.filter((id) => !older.has(id));
}

/** Where lines of history were merged, one may still have the file, if another deleted that very content. */
function isDeleted({ head, links }: History, newest: string[], at: At): boolean {
  const lacking = newest.filter((id) => at(id) === null);
  if (at(head) !== null || lacking.length === 0) return false;
  const dropped = new Set(Array.from(reach(links, lacking), at));
  return newest.map(at).every((entry) => entry !== undefined && dropped.has(entry));
}

/** The entries that git would check out as this file. It converts every line end of a text, or none. */
function formsOf(file: Content, like: string): Entry[] {
  const { bytes, link } = file;
  if (!bytes) return [];
  const text = bytes.toString("latin1");
  const converted = !link && !/\0|(?<!\r)\n|\r\r\n/.test(text);
  const blobs = converted ? [bytes, Buffer.from(text.replaceAll("\r\n", "\n"), "latin1")] : [bytes];
  return blobs.map((blob) => `${modeOf(file)} ${idOf("blob", blob, like)}`);
}
