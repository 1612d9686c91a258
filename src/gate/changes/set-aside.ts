// Takes away what a command may not keep. That is a change of its own, and undoing it is offered to the owner.
import { renameSync } from "node:fs";
import { messageOf, tried } from "../../wire/result.ts";
import { atEntry } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { type Delta, isFolder } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { holdsBlob, switchedFiles } from "../git/switches.ts";
import { ask, prepare } from "../prepare.ts";
import type { Footing } from "../projects.ts";
import { newId } from "../record/calls.ts";
import { undo } from "../tools/undo.ts";
import { bytesOf } from "./blobs.ts";
import { named } from "./describe.ts";
import { fit, Wishes } from "./fit.ts";
import { overall } from "./history.ts";
import { canWrite, TICK_MS, type Work } from "./recorder.ts";
import { reverse } from "./reverse.ts";
import { exposedTo } from "./suspects.ts";
import { transactAfter } from "./transact.ts";

/** Returns what to tell. */
export async function setAside(
  gate: Gate,
  { scope }: Footing,
  work: Work,
  offences: Delta[],
): Promise<string[]> {
  if (offences.length === 0) return [];
  const wishes = new Wishes(gate.database);
  for (const { path, before } of offences) wishes.wanted.set(path, before);
  const { changes } = fit(scope, wishes);
  if (changes.length === 0) return [];
  const names = namesOf(scope.root, offences);
  const id = transactAfter(gate, work, names, { changes, text: "Set aside." });
  return [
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
  const switched = switchedFiles(scope.root, overall(deltas), (state) => bytesOf(database, state));
  const stuck = [...switched]
    .filter(([path, id]) => !canWrite(work, path) && !holdsBlob(path, id))
    .map(([path]) => path);
  const refused = offences.filter(({ path }) => switched.has(path));
  if (stuck.length + refused.length === 0) return [];
  const cause =
    stuck.length > 0
      ? `git could not write ${named(scope.root, stuck)}`
      : `what git put in ${namesOf(scope.root, refused)} is protected, and comes from no commit of the owner's or upstream's`;
  const { changes, conflicts } = reverse(database, scope, deltas);
  if (conflicts.length > 0) return [`This is only half done, because ${cause}. Check git status.`];
  const id = transactAfter(gate, work, `all of ${work.id}`, { changes, text: "Taken back." });
  const next =
    stuck.length > 0
      ? "Git can change protected files only if it is named in a foreground command, and denied files never. For those, ask the owner."
      : await offer(gate, work, id);
  return [`All that this command changed was taken back, because ${cause}. ${next}`];
}

/** For when nothing can be recorded, as on a full disk. Under another name, no program uses a file. */
export async function disarm(gate: Gate, footing: Footing, work: Work): Promise<string[]> {
  const end = `.set-aside-${work.id}`;
  const exposed = await exposedTo(gate, footing, work).catch(() => []);
  const renamed = exposed
    .filter(({ path, access }) => access === "read" && (statOf(path)?.ctimeMs ?? 0) >= work.at - TICK_MS)
    .map(({ path }) => path)
    .filter((path) =>
      tried(() => atEntry(path, (from) => atEntry(path + end, (to) => (renameSync(from, to), true)))),
    );
  if (renamed.length === 0) return [];
  return [
    `These are protected and could not be vetted, so their names now end in ${end}: ${named(footing.scope.root, renamed)}.`,
  ];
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
