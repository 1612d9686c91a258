// Runs one command, from its permit to its result.
import type { Permit } from "../../policy/decide.ts";
import type { GitWrites } from "../../policy/git-commands.ts";
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { withProgress } from "../changes/catch-up.ts";
import { someOf } from "../changes/describe.ts";
import { changeNote } from "../changes/transact.ts";
import { keepVigil } from "../changes/vigil.ts";
import { beginWork, endWork, type Outcome, prepareWork } from "../changes/work.ts";
import { type EnvFiles, envFilesOf } from "../env-files/choices.ts";
import type { Gate } from "../gate.ts";
import type { Inspection } from "../outside/inspect.ts";
import { onMachine } from "../outside/venue.ts";
import type { Footing } from "../projects.ts";
import type { Call } from "../record/calls.ts";
import { inSandbox } from "../sandbox/venue.ts";
import { capture } from "./capture.ts";
import type { Command } from "./command.ts";
import type { Venue } from "./venue.ts";

export interface Launch {
  command: string;
  /** What is run, if not the very text. */
  script?: string | undefined;
  cwd: string;
  timeoutMs: number | undefined;
  background: boolean;
  /** What its change is called, if not by the command. */
  title?: string;
  /** What the git commands in it plainly write. */
  git?: GitWrites;
  /** What it was judged by, if it asked to leave the sandbox. Only its permit says whether it does. */
  inspection?: Inspection | undefined;
}

export async function launch(
  gate: Gate,
  footing: Footing,
  permit: Permit,
  call: Call,
  job: Launch,
): Promise<Result> {
  const command = gate.commands.add(call, job.command, job.background);
  using cleanUp = new DisposableStack();
  cleanUp.defer(() => gate.commands.remove(command));
  // The files are recorded first, which can take long, so that the venue is fresh when the command starts.
  await withProgress(gate, footing, prepareWork(gate, footing), (text) => {
    if (command.stopped)
      throw new Failure("user_denied", `The command did not start, because ${command.stopped.why}.`);
    gate.audience.get(call.id)?.progress?.(text);
  });
  const envFiles = envFilesOf(footing);
  const venue = permit.outside
    ? onMachine(gate, footing, permit, command, job)
    : await inSandbox(gate, footing, permit, command, job, envFiles);

  const work = beginWork(gate, command, job.title ?? job.command, {
    background: job.background,
    pushes: job.git?.remote ?? false,
    mounts: venue.mounts,
    approved: venue.approved,
  });
  const answered = Promise.withResolvers<void>();
  cleanUp.defer(answered.resolve);
  const running = run(gate, command, venue, job, envFiles, answered.promise);
  const vigil = cleanUp.use(keepVigil(gate, footing, work, command));
  const [ran] = await Promise.allSettled([running]);
  command.end();
  await vigil.end();
  const outcome = await endWork(gate, footing, work, venue.upstream);
  if (ran.status === "rejected") throw ran.reason;
  return resultOf(gate, command, ran.value, outcome, venue);
}

function resultOf(
  gate: Gate,
  command: Command,
  exitCode: number | undefined,
  { change, failedSwitch, notes: recorded }: Outcome,
  venue: Venue,
): Result {
  const {
    call: { id },
    stopped,
  } = command;
  const { text, truncated } = command.output.since(0);
  if (exitCode === undefined) {
    throw new Failure(
      "unavailable",
      `The sandbox could not be set up, so the command did not run: ${text.trim()}\nTry again. If it persists, the owner can run: interlock doctor`,
    );
  }
  const notes = [...venue.notes(failedSwitch ? undefined : text, exitCode !== 0), ...recorded];
  if (command.services.length > 0)
    notes.push(
      `${command.unsure ? "It, or a command beside it," : "It"} reached ${someOf(command.services)}. Undo does not cover what was done there.`,
    );
  if (stopped)
    notes.push(
      `Stopped, with everything that it started, because ${stopped.why}. What it had changed stays changed.`,
    );
  gate.audience.get(id)?.notes?.(notes);
  const told = withNotes(text, [
    ...notes,
    ...changeNote(change),
    ...(stopped ? [] : [`exit code ${exitCode}`]),
  ]);
  return {
    code: stopped?.code ?? (failedSwitch ? "conflict" : "ok"),
    id,
    text: told,
    exitCode,
    change,
    truncated,
  };
}

/** Returns the exit code, or nothing if the sandbox failed first. */
async function run(
  gate: Gate,
  command: Command,
  venue: Venue,
  job: Launch,
  { mask }: EnvFiles,
  answered: Promise<void>,
): Promise<number | undefined> {
  const { id } = command.call;
  using cleanUp = new DisposableStack();
  const guarding = cleanUp.use(venue.guard());
  if (command.stopped?.atOnce)
    throw new Failure(
      "drifted",
      `The command did not start, because ${command.stopped.why}.\nMake the call again.`,
    );
  const process = await venue.start({ apart: gate.audience.get(id)?.apart ?? false, answered });
  const drain = capture(process, command, guarding, mask, () => gate.audience.get(id));
  if (job.timeoutMs !== undefined) {
    const why = `it ran for its limit of ${job.timeoutMs} ms. Give it a longer timeout, or run it in the background`;
    cleanUp.adopt(
      setTimeout(() => command.stop({ code: "timed_out", why }), job.timeoutMs),
      clearTimeout,
    );
  }
  const ending = command.follow(process);
  if (job.background) gate.calls.emit("change", id);
  const exitCode = await ending.finally(drain);
  guarding.intact();
  return exitCode;
}
