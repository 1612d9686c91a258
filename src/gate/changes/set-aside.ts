// Takes away what a command may not keep. That is a change of its own, and undoing it is offered to the owner.
import { renameSync } from "node:fs";
import { Failure, messageOf, tried } from "../../wire/result.ts";
import { atEntry } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { type Delta, isFile, isFolder, isKept } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { holdsBlob, switchedFiles } from "../git/switches.ts";
import { ask, prepare } from "../prepare.ts";
import type { Footing } from "../projects.ts";
import { newId } from "../record/calls.ts";
import { undo } from "../tools/undo.ts";
import { fileBytesOf } from "./blobs.ts";
import { catchUp } from "./catch-up.ts";
import { MOST_NAMED, named } from "./describe.ts";
import { fit, Wishes } from "./fit.ts";
import { overall } from "./history.ts";
import { canWrite, TICK_MS, type Work } from "./recorder.ts";
import { reverse } from "./reverse.ts";
import { exposedTo } from "./suspects.ts";
import { transactAfter } from "./transact.ts";

/** Returns what to tell. */
export async function setAside(
  gate: Gate,
  footing: Footing,
  work: Work,
  offences: Delta[],
): Promise<string[]> {
  if (offences.length === 0) return [];
  const { scope } = footing;
  // The store could not give back a file that it has no copy of.
  const unkept = offences.filter(({ before, after }) => isFile(after) && !(isKept(before) && isKept(after)));
  const notes = renameAside(
    scope.root,
    work,
    unkept.map(({ path }) => path),
    "is too large to keep a copy of",
  );
  if (unkept.length > 0) await catchUp(gate, footing);

  const wishes = new Wishes(gate.database);
  for (const { path, before } of offences) wishes.wanted.set(path, isKept(before) ? before : undefined);
  for (const { path } of unkept)
    if (statOf(path)) throw new Failure("unavailable", `${path} could not be set aside.`);
  const { changes } = fit(scope, wishes);
  if (changes.length === 0) return notes;
  const names = namesOf(scope.root, changes);
  const id = transactAfter(gate, work, names, { changes, text: "Set aside." });
  return [
    ...notes,
    `Set aside, because commands may not change protected files: ${names}. ${await offer(gate, work, id)}`,
  ];
}

/**
 * A switch, pull, merge or rebase completes or changes nothing. If git could not write one of the
 * files, or one may not stand, all of the command is taken back. Returns what to tell, if it came to that.
 */
export async function takeBackSwitch(
  gate: Gate,
  { scope }: Footing,
  work: Work,
  deltas: readonly Delta[],
  offences: Delta[],
): Promise<string[]> {
  if (work.background) return [];
  const { database } = gate;
  const switched = switchedFiles(scope.root, overall(deltas), (state) => fileBytesOf(database, state));
  const stuck = [...switched]
    .filter(([path, id]) => !canWrite(work, path) && !holdsBlob(path, id))
    .map(([path]) => path);
  // A stash that took an untracked file away cannot be applied while that file is back.
  const stashed = deltas.some(({ path }) => path.endsWith("/refs/stash"));
  const refused = offences.filter(({ path, after }) => switched.has(path) || (stashed && !after));
  if (stuck.length + refused.length === 0) return [];
  const cause =
    stuck.length > 0
      ? `git could not write ${named(scope.root, stuck)}`
      : `git changed ${namesOf(scope.root, refused)}, which is protected, in a way that no commit of the owner's or upstream's vouches for`;
  const { changes, conflicts } = reverse(database, scope, { undone: deltas, from: work.at });
  if (conflicts.length > 0) return [`This is only half done, because ${cause}. Check git status.`];
  const id = transactAfter(gate, work, `all of ${work.id}`, { changes, text: "Taken back." });
  const next =
    stuck.length > 0
      ? "Git can change protected files only if it is named in a foreground command, and denied files never. For those, ask the owner."
      : await offer(gate, work, id);
  return [`All that this command changed was taken back, because ${cause}. ${next}`];
}

/** For when nothing can be recorded, as on a full disk. */
export async function disarm(gate: Gate, footing: Footing, work: Work): Promise<string[]> {
  const exposed = await exposedTo(gate, footing, work).catch(() => []);
  const written = exposed.filter(
    ({ path, access }) => access === "read" && (statOf(path)?.ctimeMs ?? 0) >= work.at - TICK_MS,
  );
  return renameAside(
    footing.scope.root,
    work,
    written.map(({ path }) => path),
    "could not be vetted",
  );
}

/** Moves each to the top of the project, under a name that no program uses. */
function renameAside(root: string, { id }: Work, paths: string[], why: string): string[] {
  const notes: string[] = [];
  for (const [index, path] of paths.entries()) {
    const aside = `${root}/set-aside-${id}-${Date.now()}-${index}`;
    tried(() => atEntry(path, (from) => atEntry(aside, (to) => renameSync(from, to))));
    if (statOf(aside))
      notes.push(`${named(root, [path])} is protected and ${why}, so it is now ${named(root, [aside])}.`);
  }
  return notes.slice(0, MOST_NAMED);
}

/** The offer is an ordinary request, in the agent's name. */
async function offer(gate: Gate, { project, agent }: Work, id: string): Promise<string> {
  const otherwise = `The owner can look with interlock diff ${id}, and accept it with interlock undo ${id}.`;
  try {
    const made = { id: newId(), project, agent, tool: undo.name };
    const prepared = await prepare(gate, made, undo, { id });
    if (prepared.verdict.effect !== "ask") return otherwise;
    const request = ask(gate, made, { id }, prepared, prepared.plan.stage());
    return `The owner has been asked, and can accept it with: interlock approve ${request.id}`;
  } catch (error) {
    gate.log.warn({ cause: messageOf(error) }, "could not offer what was set aside");
    return otherwise;
  }
}

function namesOf(root: string, offences: Delta[]): string {
  const files = offences.filter(({ before, after }) => !isFolder(before ?? after));
  return named(
    root,
    (files.length > 0 ? files : offences).map(({ path }) => path),
  );
}
