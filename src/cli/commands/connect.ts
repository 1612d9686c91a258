import { existsSync } from "node:fs";
import { Argument, type Command } from "commander";
import { installed } from "../../base/installation.ts";
import { placeVariables } from "../../base/places.ts";
import { projectOf } from "../../wire/names.ts";
import { visible } from "../../wire/visible.ts";
import { CLIENT_NAMES, type ClientName, ownPlace } from "../clients/client.ts";
import type { Connection } from "../clients/connection.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where } from "../options.ts";
import { type Json, jsonOption, paint, report, say } from "../print.ts";

const clients = (): Promise<typeof import("../clients/connection.ts")> => import("../clients/connection.ts");

export function addConnect(program: Command): void {
  define(program, "connect", "put an agent program behind the gate, for one project", "connect claude")
    .addArgument(new Argument("<client>", "the agent program").choices(CLIENT_NAMES))
    .addOption(projectOption())
    .option("--keep-tools", "leave its own shell and file tools on; it can then get around the gate")
    .addOption(jsonOption())
    .action(
      async (
        client: ClientName,
        { keepTools = false, ...options }: Json & InProject & { keepTools?: boolean },
      ) => {
        const project = await withHost((call) => call("project.find", where(options)));
        // Clients start their servers with little or no environment, so the command says everything.
        const args = [installed("bin/interlock.js"), "mcp", "--project", project.name, "--agent", client];
        const server = {
          command: process.env["INTERLOCK_FIRST_NODE"] ?? process.execPath,
          args,
          env: placeVariables(),
        };
        const connection = (await clients()).connect(ownPlace(), client, project, server, { keepTools });
        report(options, connection, () => [
          ...describeGuard(connection),
          ...connection.files.map((file) => `  changed ${visible(file)}`),
        ]);
        if (!options.json) say("To answer its questions, keep this open: interlock watch");
      },
    );

  define(program, "disconnect", "put an agent program's settings back", "disconnect claude")
    .addArgument(new Argument("<client>", "the agent program").choices(CLIENT_NAMES))
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (client: ClientName, options: Json & InProject) => {
      // A project that has been removed can still be named.
      const project =
        options.project ?? (await withHost((call) => call("project.find", where(options)))).name;
      const files = (await clients()).disconnect(ownPlace(), client, project);
      report(options, { client, project, files }, () => [
        `Disconnected ${client} from ${project}.`,
        ...files.map((file) => `  put back ${visible(file)}`),
      ]);
    });
}

/** Each connection as it is now. `projects` are the names that exist, if the policy can be read. */
export async function clientConnections(projects: string[] | undefined): Promise<Connection[]> {
  return (await clients()).connections(ownPlace()).map((connection) => {
    const { client, project, starts, gaps } = connection;
    const broken = (gap: string, verb: string): Connection => ({
      ...connection,
      guarded: false,
      gaps: [gap, ...gaps],
      next: `Run: interlock ${verb} ${client} --project ${project}`,
    });
    const gone = starts.find((path) => !existsSync(path));
    if (projects?.includes(projectOf(project)) === false)
      return broken("Its project was removed, so it has no tools.", "disconnect");
    if (gone !== undefined) return broken(`It starts Interlock with ${gone}, which is gone.`, "connect");
    return connection.guarded ? { ...connection, next: undefined } : connection;
  });
}

export function describeGuard({ client, project, guarded, gaps, next }: Connection): string[] {
  const state = guarded ? paint("green", "fully guarded") : paint("yellow", "not fully guarded");
  return [
    `${client} in ${project}: ${state}`,
    ...[...gaps, ...(next ? [next] : [])].map((line) => `  ${visible(line)}`),
  ];
}
