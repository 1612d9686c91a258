// Decides which of a command's writes to protected paths may stand.
import { basename, dirname } from "node:path";
import { decide } from "../../policy/decide.ts";
import { inRepositorySettings, nameInRepository } from "../../policy/git-paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { chmodFolder } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { type Delta, isFile, isFolder, isKept, isLink, observe, type State } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { isHarmless } from "../git/harmless.ts";
import { vouchedFor } from "../git/provenance.ts";
import { ownGitFolders } from "../git/state.ts";
import type { InSandbox } from "../git/upstream.ts";
import type { Footing } from "../projects.ts";
import { bytesOf } from "./blobs.ts";
import { catchUp, snapshotsOf } from "./catch-up.ts";
import { canWrite, type Work } from "./recorder.ts";
import { repositoryOf } from "./commits.ts";
import { exposedTo, isSuspect, stepOf, suspectsOf } from "./suspects.ts";
import { transactAfter } from "./transact.ts";

/** What a command did to protected paths, and may not. Each goes from its trusted state to the present one. */
export async function offencesOf(
  gate: Gate,
  footing: Footing,
  work: Work,
  deltas: readonly Delta[],
  upstream?: InSandbox,
): Promise<Delta[]> {
  const { scope, workspace } = footing;
  const top = await workspace.tree().recent();
  const suspects = suspectsOf(gate, scope, top, deltas);
  if (suspects.length === 0) return [];
  const { folders = [], files = [] } = Object.groupBy(suspects, ({ before, after }) =>
    [before, after].every((state) => !state || isFolder(state)) ? "folders" : "files",
  );
  const { denied = [], asked = [] } = Object.groupBy(files, (delta) =>
    decide(scope, [stepOf(scope, top, delta)]).effect === "deny" ||
    !isKept(delta.after) ||
    isFolder(delta.after)
      ? "denied"
      : "asked",
  );
  const offences = [
    ...denied,
    ...(await unexcused(gate, footing, work, asked, denied.length > 0 ? undefined : upstream)),
  ];
  // A folder goes, or comes back, only with a file in it.
  return [
    ...offences,
    ...folders.filter((folder) => offences.some(({ path }) => isWithin(folder.path, path))),
  ];
}

/** Git's routine files stand, and so does content that the owner gave the path, on the disk or in a commit. */
async function unexcused(
  gate: Gate,
  footing: Footing,
  work: Work,
  deltas: Delta[],
  upstream: InSandbox | undefined,
): Promise<Delta[]> {
  const { scope } = footing;
  const read = (state: State | undefined): Buffer | undefined => state && bytesOf(gate.database, state);
  const wasGiven = gate.recorder.history.given(deltas.map(({ path }) => path));
  const left: Delta[] = [];
  for (const delta of deltas) {
    const { path, before, after } = delta;
    const plain = [before, after].every((state) => !state || isFile(state));
    if (
      !(after && wasGiven(path, after)) &&
      !(plain && (await isHarmless(scope, path, read(before), read(after))))
    )
      left.push(delta);
  }
  const [gitFolder] = ownGitFolders(scope);
  if (left.length === 0 || gitFolder === undefined) return left;

  // Where upstream is, is one of git's settings, so it is asked only while those are beyond doubt.
  const settled =
    !left.some(({ path }) => inRepositorySettings(nameInRepository(scope, path))) &&
    !gate.recorder.works.values().some((other) => other !== work && canWrite(other, `${gitFolder}/config`));
  const files = left.map(({ path, after }) => ({
    path,
    bytes: read(after),
    link: isLink(after),
    executable: isFile(after) && ((after?.mode ?? 0) & 0o100) !== 0,
  }));
  const vouched = await vouchedFor(
    repositoryOf(gate, footing),
    files,
    (settled && upstream) || (async () => undefined),
  );
  return left.filter(({ path }) => !vouched.has(path));
}

/**
 * After a command, reads again every protected file that it could write, as some writes raise no event.
 * None of them may keep a second name, through which the next command could write it.
 */
export async function lookAgain(gate: Gate, footing: Footing, work: Work): Promise<void> {
  const exposed = await exposedTo(gate, footing, work);
  if (exposed.length === 0) return;
  const opened = exposed.filter(({ path }) => openForListing(path));
  await catchUp(gate, footing);
  if (opened.length > 0) return lookAgain(gate, footing, work);

  const top = await footing.workspace.tree().recent();
  const { entries } = gate.recorder;
  const paths = exposed
    .flatMap(({ path, folder }) => (folder ? [...entries.under(path)] : (entries.get(path) ?? [])))
    .filter((entry) => isFile(entry) && canWrite(work, entry.path))
    .filter((after) => isSuspect(footing.scope, top, { path: after.path, before: undefined, after }))
    .map(({ path }) => path);
  for (const snapshot of snapshotsOf(gate, footing))
    for (const path of paths) snapshot.touch(dirname(path), basename(path));
  await catchUp(gate, footing);

  const changes = [...new Set(paths)].flatMap((path) => {
    const state = (statOf(path)?.nlink ?? 0) > 1 ? observe(path) : undefined;
    return state?.bytes ? [{ path, before: state, after: state, inPlace: false }] : [];
  });
  if (changes.length > 0)
    transactAfter(gate, work, "part hard links", { changes, text: "Done.", partOf: work.id });
}

/** Programs can use a file in a folder that cannot be listed, where no scan would find it. */
function openForListing(path: string): boolean {
  const stats = statOf(path);
  if (!stats?.isDirectory() || (stats.mode & 0o500) !== 0o100) return false;
  return tried(() => (chmodFolder(path, (stats.mode | 0o400) & 0o7777), true)) ?? false;
}
