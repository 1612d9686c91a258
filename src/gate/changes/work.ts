// A command's change, from just before the command starts until all that it did is recorded and vetted.
import { failureOf } from "../failures.ts";
import { isKept } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { repositoryOf } from "../git/state.ts";
import type { Footing } from "../projects.ts";
import type { Call } from "../record/calls.ts";
import { catchUp, catchUpFully, SWEEP_SHARE, sweepMs, sweepWhenIdle } from "./catch-up.ts";
import { named } from "./describe.ts";
import { overall } from "./history.ts";
import { putObjectsBack } from "./objects.ts";
import type { Reach, Work } from "./recorder.ts";
import { disarm, setAside, takeBackSwitch } from "./set-aside.ts";
import { sightCommits } from "./commits.ts";
import { type AskUpstream, lookAgain, offencesOf } from "./vet.ts";

export interface Outcome {
  /** Its id, if it changed anything. */
  change: string | undefined;
  /** What the agent should know of it. */
  notes: string[];
  takenBack: boolean;
}

/** Records what the owner has done since the last call, so that it stays apart from what comes next. */
export async function prepareWork(gate: Gate, footing: Footing): Promise<void> {
  await catchUp(gate, footing);
  await sightCommits(gate, footing);
}

/** From now on, what changes under the writable mounts is this call's doing. */
export function beginWork(gate: Gate, call: Call, text: string, reach: Reach): Work {
  const summary = gate.audit.mask(text);
  const work = {
    ...call,
    summary,
    at: Date.now(),
    overlapped: [],
    ...reach,
    ended: false,
    until: Infinity,
  };
  gate.recorder.begin(work);
  return work;
}

/** What cannot be recorded now stays open, and upkeep tries again. */
export async function endWork(
  gate: Gate,
  footing: Footing,
  work: Work,
  upstream?: AskUpstream,
): Promise<Outcome> {
  work.ended = true;
  try {
    return await conclude(gate, footing, work, upstream);
  } catch (error) {
    const [cause] = failureOf(gate, error).message.split("\n");
    const disarmed = await disarm(gate, footing, work);
    gate.recorder.abandon(work);
    return {
      change: undefined,
      notes: [`What it changed is not recorded yet. ${cause}`, ...disarmed],
      takenBack: false,
    };
  }
}

async function conclude(
  gate: Gate,
  footing: Footing,
  work: Work,
  upstream: AskUpstream | undefined,
): Promise<Outcome> {
  const long = Date.now() - work.at > SWEEP_SHARE * sweepMs(gate, footing);
  await (long ? catchUpFully : catchUp)(gate, footing);
  await lookAgain(gate, footing, work);
  const notes = putObjectsBack(gate, footing, work);
  await sightCommits(gate, footing, work.pushes);
  const offences = await offencesOf(gate, footing, work, upstream);
  const takenBack = await takeBackSwitch(gate, footing, work, offences);
  notes.push(
    ...takenBack,
    ...(await setAside(gate, footing, work, offences)),
    ...uncovered(gate, footing, work),
  );
  const changed = gate.recorder.conclude(work);
  if (changed && work.overlapped.length > 0)
    notes.push(`This change overlapped ${work.overlapped.join(", ")}.`);
  if (!long) sweepWhenIdle(gate, footing);
  return { change: changed ? work.id : undefined, notes, takenBack: takenBack.length > 0 };
}

function uncovered({ recorder }: Gate, { scope }: Footing, { id }: Work): string[] {
  const paths = overall(recorder.history.deltasOf(id))
    .filter(({ path, before, after }) => !isKept(before ?? after) && !repositoryOf(path))
    .map(({ path }) => path);
  return paths.length > 0 ? [`Undo does not cover ${named(scope.root, paths)}.`] : [];
}
