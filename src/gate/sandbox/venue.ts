import { decide, type Permit } from "../../policy/decide.ts";
import { heldFiles } from "../changes/objects.ts";
import type { Command } from "../commands/command.ts";
import { guard } from "../commands/guarding.ts";
import type { Launch } from "../commands/launch.ts";
import { upstreamOf } from "../commands/upstream.ts";
import type { Venue } from "../commands/venue.ts";
import type { EnvFiles } from "../env-files/choices.ts";
import { guardOver } from "../files/guards.ts";
import type { Gate } from "../gate.ts";
import { stepTo } from "../network/clearance.ts";
import type { Guest } from "../network/guests.ts";
import { forwardPorts, serviceOverlays } from "../network/services.ts";
import { visitorFor } from "../network/visitor.ts";
import type { Footing } from "../projects.ts";
import { explain } from "./explain.ts";
import { withConfigOpen, withTreeOpen } from "./git-leave.ts";
import { Kit } from "./kit.ts";
import { settingOf } from "./setting.ts";

const STAYED =
  "This line needs nothing of the machine but files that the rules govern, so it ran in the sandbox.";

export async function inSandbox(
  gate: Gate,
  footing: Footing,
  permit: Permit,
  command: Command,
  job: Launch,
  envFiles: EnvFiles,
): Promise<Venue> {
  const { scope } = permit;
  const { workspace } = footing;
  const visitor = visitorFor(gate, command, job.cwd);
  const leave = !job.background && scope.grants.includes("commit") ? job.git : undefined;
  const credential = gate.proxy.admit(visitor, command.over);
  const {
    sandbox,
    env,
    layout: bare,
  } = await settingOf(
    gate,
    footing,
    { ...permit, scope: leave?.tree ? withTreeOpen(scope) : scope },
    credential,
  );
  const held = heldFiles(gate, footing, leave?.tree ?? false).filter(
    ({ path }) => guardOver(bare.mounts, path)?.access === "write",
  );
  const kit = new Kit(gate.places.scratch, command.over);
  const guest: Guest = {
    command,
    mayReach: (destination) =>
      decide(gate.projects.enter(command.call).scope, [stepTo(destination)]).effect === "allow",
    relay: (socket, destination) => gate.proxy.relay(socket, visitor, destination),
  };
  const { forwards } = workspace;
  const unforwarded = forwards ? await forwardPorts(gate, command.call, scope, forwards) : [];
  forwards?.guests.admit(guest);
  const layout = {
    ...bare,
    mounts: envFiles.shownIn(
      [...(leave?.config ? withConfigOpen(scope, bare.mounts) : bare.mounts), ...held],
      kit,
    ),
    overlays: forwards && serviceOverlays(scope, workspace, bare, kit, guest),
    notes: [...bare.notes, ...unforwarded, ...envFiles.notes],
  };
  const place = {
    scope,
    project: footing.project,
    aliases: forwards?.aliases,
    layout,
    cwd: job.cwd,
    writesGit: job.git?.tree ?? false,
  };
  return {
    mounts: layout.mounts,
    approved: [],
    guard: () => guard(footing, layout, command, () => gate.commands.all(command.call.project).length === 1),
    async start(options) {
      const process = await sandbox.start({
        command: job.script ?? job.command,
        cwd: job.cwd,
        env,
        layout,
        ...options,
      });
      return { ...process, ended: process.ended.finally(() => forwards?.guests.seeOff(guest)) };
    },
    notes(output, failed) {
      const causes = output === undefined ? [] : explain({ ...place, output, failed });
      const stayed = job.inspection ? [STAYED] : [];
      return [...stayed, ...layout.notes, ...command.notes, ...causes].map((note) => `Sandbox: ${note}`);
    },
    upstream: upstreamOf(gate, footing, permit, visitor),
  };
}
