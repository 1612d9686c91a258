// A command's change, from just before the command starts until all that it did is recorded and vetted.
import type { Command } from "../commands/command.ts";
import { failureOf } from "../failures.ts";
import { type Delta, isKept } from "../files/state.ts";
import type { Gate } from "../gate.ts";
import { repositoryOf } from "../git/state.ts";
import type { InSandbox } from "../git/upstream.ts";
import type { Footing } from "../projects.ts";
import { catchUp, catchUpFully, SWEEP_SHARE, sweepMs, sweepWhenIdle } from "./catch-up.ts";
import { named } from "./describe.ts";
import { overall } from "./history.ts";
import { putObjectsBack } from "./objects.ts";
import type { Reach, Work } from "./recorder.ts";
import { disarm, setAside, takeBackSwitch } from "./set-aside.ts";
import { sightCommits } from "./commits.ts";
import { lookAgain } from "./suspects.ts";
import { offencesOf } from "./vet.ts";

export interface Outcome {
  /** Its id, if it changed anything. */
  change: string | undefined;
  /** What the agent should know of it. */
  notes: string[];
  /** Whether a switch or the like could not complete. */
  failedSwitch: boolean;
}

/** Records what the owner has done since the last call, so that it stays apart from what comes next. */
export async function prepareWork(gate: Gate, footing: Footing): Promise<void> {
  if (!footing.scope.grants.some((grant) => grant === "write" || grant === "terminal")) return;
  await catchUp(gate, footing);
  await sightCommits(gate, footing);
}

/** From now on, what changes under the writable mounts is this call's doing. */
export function beginWork(gate: Gate, { call, services }: Command, text: string, reach: Reach): Work {
  const summary = gate.audit.mask(text);
  const work = {
    ...call,
    summary,
    at: Date.now(),
    overlapped: [],
    services,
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
  upstream?: InSandbox,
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
      failedSwitch: false,
    };
  }
}

async function conclude(
  gate: Gate,
  footing: Footing,
  work: Work,
  upstream: InSandbox | undefined,
): Promise<Outcome> {
  if (!work.mounts.some(({ access }) => access === "write")) {
    gate.recorder.conclude(work);
    return { change: undefined, notes: [], failedSwitch: false };
  }
  gate.recorder.keepAlive(work);
  const long = Date.now() - work.at > SWEEP_SHARE * sweepMs(gate, footing);
  await (long ? catchUpFully : catchUp)(gate, footing);
  await lookAgain(gate, footing, work);
  const deltas = gate.recorder.history.deltasOf(work.id);
  const notes = putObjectsBack(gate, footing, work, deltas);
  await sightCommits(gate, footing, work.pushes);
  const offences = await offencesOf(gate, footing, work, deltas, upstream);
  const failed = await takeBackSwitch(gate, footing, work, deltas, offences);
  notes.push(...failed, ...(await setAside(gate, footing, work, offences)), ...uncovered(footing, deltas));
  const changed = gate.recorder.conclude(work);
  if (changed && work.overlapped.length > 0)
    notes.push(`This change overlapped ${work.overlapped.join(", ")}.`);
  if (!long) sweepWhenIdle(gate, footing);
  return { change: changed ? work.id : undefined, notes, failedSwitch: failed.length > 0 };
}

function uncovered({ scope }: Footing, deltas: readonly Delta[]): string[] {
  const paths = overall(deltas)
    .filter(({ path, before, after }) => !isKept(before ?? after) && !repositoryOf(path))
    .map(({ path }) => path);
  return paths.length > 0 ? [`Undo does not cover ${named(scope.root, paths)}.`] : [];
}
