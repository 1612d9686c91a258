// Runs one command in the sandbox, from its permit to its result.
import type { Permit } from "../../policy/decide.ts";
import type { GitWrites } from "../../policy/git-commands.ts";
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { withProgress } from "../changes/catch-up.ts";
import { heldFiles } from "../changes/objects.ts";
import { changeNote } from "../changes/transact.ts";
import { keepVigil } from "../changes/vigil.ts";
import { beginWork, endWork, type Outcome, prepareWork } from "../changes/work.ts";
import { guardOver } from "../files/guards.ts";
import type { Gate } from "../gate.ts";
import type { Visitor } from "../network/proxy.ts";
import { visitorFor } from "../network/visitor.ts";
import type { Footing } from "../projects.ts";
import type { Call } from "../record/calls.ts";
import { type Aftermath, explain } from "../sandbox/explain.ts";
import { withConfigOpen, withTreeOpen } from "../sandbox/git-leave.ts";
import type { Job, Sandbox } from "../sandbox/sandbox.ts";
import { settingOf } from "../sandbox/setting.ts";
import { capture } from "./capture.ts";
import type { Command } from "./command.ts";
import { guard } from "./guarding.ts";
import { upstreamOf } from "./upstream.ts";

export interface Launch {
  command: string;
  cwd: string;
  timeoutMs: number | undefined;
  background: boolean;
  /** What its change is called, if not by the command. */
  title?: string;
  /** What the git commands in it plainly write. */
  git?: GitWrites;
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
  const visitor = visitorFor(gate, command, job.cwd);
  const { sandbox, ...setting } = await setUp(gate, footing, permit, command, job, visitor);

  const work = beginWork(gate, call, job.title ?? job.command, {
    background: job.background,
    pushes: job.git?.remote ?? false,
    mounts: setting.layout.mounts,
  });
  const answered = Promise.withResolvers<void>();
  cleanUp.defer(answered.resolve);
  const running = run(gate, footing, command, sandbox, { ...job, ...setting, answered: answered.promise });
  const vigil = cleanUp.use(keepVigil(gate, footing, work, command));
  const [ran] = await Promise.allSettled([running]);
  command.end();
  await vigil.end();
  const outcome = await endWork(gate, footing, work, upstreamOf(gate, footing, permit, visitor));
  if (ran.status === "rejected") throw ran.reason;
  return resultOf(gate, command, ran.value, outcome, {
    scope: permit.scope,
    layout: setting.layout,
    cwd: job.cwd,
    writesGit: job.git?.tree ?? false,
  });
}

function resultOf(
  gate: Gate,
  command: Command,
  exitCode: number | undefined,
  { change, failedSwitch, notes: recorded }: Outcome,
  place: Pick<Aftermath, "scope" | "layout" | "cwd" | "writesGit">,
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
  const causes = failedSwitch ? [] : explain({ ...place, output: text, failed: exitCode !== 0 });
  const notes = [
    ...[...place.layout.notes, ...command.notes, ...causes].map((note) => `Sandbox: ${note}`),
    ...recorded,
  ];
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

/** The files are recorded first, which can take long, so that the layout is fresh when the command starts. */
async function setUp(
  gate: Gate,
  footing: Footing,
  { scope, settled }: Permit,
  command: Command,
  { background, git }: Launch,
  visitor: Visitor,
): ReturnType<typeof settingOf> {
  await withProgress(gate, footing, prepareWork(gate, footing), (text) => {
    if (command.stopped)
      throw new Failure("user_denied", `The command did not start, because ${command.stopped.why}.`);
    gate.audience.get(command.call.id)?.progress?.(text);
  });
  const leave = !background && scope.grants.includes("commit") ? git : undefined;
  const permit = { scope: leave?.tree ? withTreeOpen(scope) : scope, settled };
  const setting = await settingOf(gate, footing, permit, gate.proxy.admit(visitor, command.over));
  const { mounts } = setting.layout;
  const held = heldFiles(gate, footing, leave?.tree ?? false).filter(
    ({ path }) => guardOver(mounts, path)?.access === "write",
  );
  return {
    ...setting,
    layout: {
      ...setting.layout,
      mounts: [...(leave?.config ? withConfigOpen(scope, mounts) : mounts), ...held],
    },
  };
}

/** Returns the exit code, or nothing if the sandbox failed first. */
async function run(
  gate: Gate,
  footing: Footing,
  command: Command,
  sandbox: Sandbox,
  job: Launch & Omit<Job, "apart">,
): Promise<number | undefined> {
  const { id, project } = command.call;
  using cleanUp = new DisposableStack();
  const guarding = cleanUp.use(
    guard(footing, job.layout, command, () => gate.commands.all(project).length === 1),
  );
  const process = await sandbox.start({ ...job, apart: gate.audience.get(id)?.apart ?? false });
  const drain = capture(process, command, guarding, () => gate.audience.get(id));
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
