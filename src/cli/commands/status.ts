import type { Command } from "commander";
import type { Status } from "../../wire/api.ts";
import { visible, visibleLines } from "../../wire/visible.ts";
import type { Connection } from "../clients/connection.ts";
import { withHost } from "../host.ts";
import { define } from "../options.ts";
import { brief, type Json, jsonOption, paint, report, table } from "../print.ts";
import { clientConnections, describeGuard } from "./connect.ts";

export function addStatus(program: Command): void {
  define(program, "status", "show the host, its projects, its clients and what is running", "status")
    .addOption(jsonOption())
    .action(async (options: Json) => {
      const status = await withHost((call) => call("status", {}));
      const names = status.policyError ? undefined : status.projects.map(({ name }) => name);
      report(options, { ...status, clients: await clientConnections(names) }, describe);
    });
}

function describe(status: Status & { clients: Connection[] }): string[] {
  const {
    pid,
    version,
    policyError,
    policyFile,
    sandbox,
    projects,
    clients,
    requests,
    commands,
    ports,
    undo,
  } = status;
  const or = (lines: string[], empty: string): string[] => (lines.length > 0 ? lines : [paint("dim", empty)]);
  const sections = {
    host: [`running, pid ${pid}, version ${version}`],
    policy: policyError ? visibleLines(policyError).map((line) => paint("red", line)) : [policyFile],
    sandbox: [
      sandbox ?? paint("red", "none, so every command counts as one outside it. See: interlock doctor"),
    ],
    projects: or(
      table(
        projects.map(({ name, path, grants, newProfile }) => [
          name,
          visible(path),
          grants.join(", "),
          newProfile
            ? paint(
                "yellow",
                `its team's profile is new or changed. See: interlock project profile --project ${name}`,
              )
            : "",
        ]),
      ),
      policyError ? "unknown until the policy is mended" : "none. Run: interlock project add PATH",
    ),
    clients: or(clients.flatMap(describeGuard), "none. Run: interlock connect claude"),
    requests: [requests > 0 ? paint("yellow", `${requests} waiting. Run: interlock watch`) : "none waiting"],
    undo: [
      `${(undo.bytes / 2 ** 20).toFixed(1)} MB stored; changes: ${undo.changes}, checkpoints: ${undo.checkpoints}`,
      ...undo.snapshots.map(({ path, percent }) => `taking a snapshot of ${visible(path)}: ${percent}%`),
    ],
    commands: table(
      commands.map(({ id, project, agent, command }) => [id, project, agent, brief(command, 60)]),
    ),
    ports: ports.map(
      ({ project, port, hostPort }) => `localhost:${hostPort} leads to port ${port} of ${project}`,
    ),
  };
  return table(
    Object.entries(sections).flatMap(([label, lines]) =>
      lines.map((line, index) => [paint("bold", index === 0 ? label : ""), line]),
    ),
  );
}
