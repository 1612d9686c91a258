// Runs one command in the sandbox, from its permit to its result.
import { type Permit, shown } from "../../policy/decide.ts";
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { identityOf } from "../files/resolve.ts";
import type { Audience, Gate } from "../gate.ts";
import { visitorFor } from "../network/leave.ts";
import type { Footing } from "../projects.ts";
import type { Call } from "../record/calls.ts";
import { environmentOf } from "../sandbox/environment.ts";
import { explain } from "../sandbox/explain.ts";
import { layoutOf } from "../sandbox/layout.ts";
import type { Layout } from "../sandbox/sandbox.ts";
import { capture } from "./capture.ts";
import type { Command } from "./command.ts";

export interface Launch {
  command: string;
  cwd: string;
  timeoutMs: number | undefined;
  background: boolean;
}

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
  const bare = await layoutOf(permit, workspace, project.searchPath);
  const { mounts, config } = await workspace.gitView.of(bare.mounts, sandbox.inside.support);
  const layout = { ...bare, mounts };
  const credential = gate.proxy.admit(visitorFor(gate, command, job.cwd), command.over);
  const env = environmentOf(project, sandbox, config, credential);
  cleanUp.defer(stopIfUnguarded(footing, layout, command));

  const audience = (): Audience | undefined => gate.audience.get(call.id);
  const process = await sandbox.start({ ...job, env, layout, apart: audience()?.apart ?? false });
  const drain = capture(process, command, audience);
  if (job.timeoutMs !== undefined) {
    const why = `it ran for its limit of ${job.timeoutMs} ms. Pass a larger timeoutMs, or background: true`;
    cleanUp.adopt(
      setTimeout(() => command.stop({ code: "timed_out", why }), job.timeoutMs),
      clearTimeout,
    );
  }
  const ending = command.follow(process);
  if (job.background) gate.calls.emit("change", call.id);
  const exitCode = await ending.finally(drain);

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
  audience()?.notes?.(notes);
  const told = withNotes(text, stopped ? notes : [...notes, `exit code ${exitCode}`]);
  return { code: stopped?.code ?? "ok", id: call.id, text: told, exitCode, truncated };
}

/** Replacing a file on the host takes away the mount that guarded it, so the command has to go too. */
function stopIfUnguarded({ scope, workspace }: Footing, layout: Layout, command: Command): () => void {
  const guarded = layout.mounts.filter(({ access }) => access !== "write");
  const inodes = new Map(guarded.map(({ path }) => [path, identityOf(path)]));
  const check = (path: string): void => {
    if (!inodes.has(path) || identityOf(path) === inodes.get(path)) return;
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
