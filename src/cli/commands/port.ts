import type { Command } from "commander";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where, wholeNumber } from "../options.ts";
import { type Json, jsonOption, report } from "../print.ts";

export function addPort(program: Command): void {
  const command = define(program, "port", "reach a dev server that runs in the sandbox", "port open 5173");

  define(
    command,
    "open",
    "open a port of the sandbox on this machine's loopback, until the host stops",
    "port open 5173 --as 8080",
  )
    .argument("<port>", "the port inside the sandbox", wholeNumber)
    .option("--as <port>", "the port on this machine; by default, the same", wholeNumber)
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (port: number, options: Json & InProject & { as?: number }) => {
      const opened = await withHost((call) =>
        call("port.open", { ...where(options), port, hostPort: options.as ?? port }),
      );
      report(options, opened, ({ hostPort }) => [`http://127.0.0.1:${hostPort}`]);
    });

  define(command, "close", "close it again", "port close 8080")
    .argument("<port>", "the port on this machine", wholeNumber)
    .addOption(jsonOption())
    .action(async (hostPort: number, options: Json) => {
      report(options, await withHost((call) => call("port.close", { hostPort })), () => [
        `Closed ${hostPort}.`,
      ]);
    });
}
