// Runs one command in the sandbox, from its permit to its result.
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Permit, shown } from "../../policy/decide.ts";
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { visitorFor } from "../network/leave.ts";
import type { Footing } from "../projects.ts";
import type { Call } from "../record/calls.ts";
import { environmentOf } from "../sandbox/environment.ts";
import { explain } from "../sandbox/explain.ts";
import { layoutOf } from "../sandbox/layout.ts";
import type { Layout } from "../sandbox/sandbox.ts";
import type { Command } from "./command.ts";
import type { Pipe } from "./pipes.ts";

export interface Launch {
  command: string;
  cwd: string;
  timeoutMs: number | undefined;
  background: boolean;
}

/** How long output may stay open after the last process has gone. Only a passed-on descriptor can do that. */
const DRAIN_MS = 2000;
const RECHECK_MS = 250;

export async function launch(
  gate: Gate,
  footing: Footing,
  permit: Permit,
  call: Call,
  job: Launch,
): Promise<Result> {
  const { project, workspace } = footing;
  const command = gate.commands.add(call, job.command, job.background);
  using cleanUp = new DisposableStack();
  cleanUp.defer(() => gate.commands.remove(command));

  const sandbox = await workspace.sandbox(gate.backend);
  const pipes = await openPipes(gate, command, cleanUp);
  const bare = await layoutOf(permit, workspace, project.searchPath);
  const { mounts, config } = await workspace.gitView.of(bare.mounts, sandbox.inside.support);
  const layout = { ...bare, mounts };
  const credential = gate.proxy.admit(visitorFor(gate, command, job.cwd), command.over);
  const env = environmentOf(project, sandbox, config, credential);
  cleanUp.defer(stopIfUnguarded(footing, layout, command));

  const process = await sandbox.start({
    command: job.command,
    cwd: job.cwd,
    env,
    layout,
    output: pipes.output,
  });
  pipes.release();
  if (job.timeoutMs !== undefined) {
    const why = `it ran for its limit of ${job.timeoutMs} ms. Pass a larger timeoutMs, or background: true`;
    cleanUp.adopt(
      setTimeout(() => command.stop({ code: "timed_out", why }), job.timeoutMs),
      clearTimeout,
    );
  }
  const ending = command.follow(process);
  if (job.background) gate.calls.emit("change", call.id);
  const exitCode = await ending;
  await pipes.drain();

  const { text, truncated } = command.output.since(0);
  if (exitCode === undefined) {
    throw new Failure(
      "unavailable",
      `The sandbox could not be set up, so the command did not run: ${text.trim()}\nTry again. If it persists, the owner can run: interlock doctor`,
    );
  }
  const causes = explain({ scope: permit.scope, layout, cwd: job.cwd, output: text, failed: exitCode !== 0 });
  const notes = [...command.notes, ...causes].map((note) => `Sandbox: ${note}`);
  const { stopped } = command;
  if (stopped)
    notes.push(
      `Stopped, with everything that it started, because ${stopped.why}. What it had changed stays changed.`,
    );
  gate.audience.get(call.id)?.notes?.(notes);
  const told = withNotes(text, stopped ? notes : [...notes, `exit code ${exitCode}`]);
  return { code: stopped?.code ?? "ok", id: call.id, text: told, exitCode, truncated };
}

interface Outlets {
  output: [number, number];
  /** Closes the host's own copies of the writing ends. */
  release(): void;
  drain(): Promise<void>;
}

/** Both streams share one pipe, which keeps their order, unless somebody wants them apart. */
async function openPipes(gate: Gate, command: Command, cleanUp: DisposableStack): Promise<Outlets> {
  const writers = cleanUp.use(new DisposableStack());
  async function open(stream: "stdout" | "stderr"): Promise<Pipe> {
    const sink = command.output.stream();
    const pipe = await gate.commands.pipes.open((chunk: Buffer, reader: Socket) => {
      sink(chunk);
      const busy = gate.audience.get(command.call.id)?.output?.(stream, chunk);
      if (!busy) return;
      reader.pause();
      void busy.then(() => reader.resume());
    });
    writers.adopt(pipe.writeFd, closeSync);
    cleanUp.defer(() => pipe.reader.destroy());
    return { ...pipe, drained: pipe.drained.then(() => sink(undefined)) };
  }
  const stdout = await open("stdout");
  const stderr = gate.audience.get(command.call.id)?.apart ? await open("stderr") : stdout;
  return {
    output: [stdout.writeFd, stderr.writeFd],
    release: () => writers.dispose(),
    async drain() {
      const drained = Promise.all([stdout.drained, stderr.drained]).then(() => true);
      const slowReader = (): boolean =>
        !command.stopped && [stdout, stderr].some(({ reader }) => reader.isPaused());
      while (!(await Promise.race([drained, sleep(DRAIN_MS, false, { ref: false })])) && slowReader());
    },
  };
}

/** Replacing a file on the host takes away the mount that guarded it, so the command has to go too. */
function stopIfUnguarded({ scope, workspace }: Footing, layout: Layout, command: Command): () => void {
  const guarded = layout.mounts.filter(({ access }) => access !== "write");
  const inodes = new Map(guarded.map(({ path }) => [path, statOf(path)?.ino]));
  const check = (path: string): void => {
    if (!inodes.has(path) || statOf(path)?.ino === inodes.get(path)) return;
    command.stop({
      code: "ok",
      why: `${shown(scope, path)} was replaced, and this sandbox could no longer guard it. Start it again`,
    });
  };
  workspace.on("entry", check);
  // Events can be lost, and some places are not watched at all.
  const timer = setInterval(() => inodes.keys().forEach(check), RECHECK_MS);
  return () => {
    workspace.off("entry", check);
    clearInterval(timer);
  };
}
