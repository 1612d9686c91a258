// Runs one command in the sandbox, from its permit to its result.
import type { Permit } from "../../policy/decide.ts";
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import type { Audience, Gate } from "../gate.ts";
import { visitorFor } from "../network/visitor.ts";
import type { Footing } from "../projects.ts";
import type { Call } from "../record/calls.ts";
import { environmentOf } from "../sandbox/environment.ts";
import { explain } from "../sandbox/explain.ts";
import { layoutOf } from "../sandbox/layout.ts";
import { capture } from "./capture.ts";
import { guard } from "./guarding.ts";

export interface Launch {
  command: string;
  cwd: string;
  timeoutMs: number | undefined;
  background: boolean;
}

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
  const layout = { ...bare, mounts: mounts.filter(({ path }) => statOf(path)) };
  const credential = gate.proxy.admit(visitorFor(gate, command, job.cwd), command.over);
  const env = environmentOf(project, sandbox, config, credential);
  const guarding = cleanUp.use(
    guard(footing, layout, command, () => gate.commands.all(call.project).length === 1),
  );

  const audience = (): Audience | undefined => gate.audience.get(call.id);
  const process = await sandbox.start({ ...job, env, layout, apart: audience()?.apart ?? false });
  const drain = capture(process, command, guarding, audience);
  if (job.timeoutMs !== undefined) {
    const why = `it ran for its limit of ${job.timeoutMs} ms. Give it a longer timeout, or run it in the background`;
    cleanUp.adopt(
      setTimeout(() => command.stop({ code: "timed_out", why }), job.timeoutMs),
      clearTimeout,
    );
  }
  const ending = command.follow(process);
  if (job.background) gate.calls.emit("change", call.id);
  const exitCode = await ending.finally(drain);

  guarding.intact();
  const { text, truncated } = command.output.since(0);
  if (exitCode === undefined) {
    throw new Failure(
      "unavailable",
      `The sandbox could not be set up, so the command did not run: ${text.trim()}\nTry again. If it persists, the owner can run: interlock doctor`,
    );
  }
  const causes = explain({ scope: permit.scope, layout, cwd: job.cwd, output: text, failed: exitCode !== 0 });
  const notes = [...layout.notes, ...command.notes, ...causes].map((note) => `Sandbox: ${note}`);
  const { stopped } = command;
  if (stopped)
    notes.push(
      `Stopped, with everything that it started, because ${stopped.why}. What it had changed stays changed.`,
    );
  audience()?.notes?.(notes);
  const told = withNotes(text, stopped ? notes : [...notes, `exit code ${exitCode}`]);
  return { code: stopped?.code ?? "ok", id: call.id, text: told, exitCode, truncated };
}
