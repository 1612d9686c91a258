import { type Command, Option } from "commander";
import { withHost } from "../host.ts";
import { onTerminal } from "../confirm.ts";
import { define } from "../options.ts";
import { type Json, jsonOption, report, say, warn } from "../print.ts";
import { watch } from "./watch.ts";

export function addUp(program: Command): void {
  define(
    program,
    "up",
    "start the host and, on a terminal, answer its requests",
    "up",
    "up --verbose    log every call; --quiet logs only trouble",
  )
    .addOption(new Option("--no-hub", "start only the host").hideHelp())
    .addOption(jsonOption())
    .action(async (options: Json) => {
      const { quiet, verbose } = program.opts();
      const status = await withHost(async (call) => {
        await call("log.level", { level: verbose ? "debug" : quiet ? "warn" : "info" });
        return call("status", {});
      });
      report(options, status, () => []);
      say(`The host is running (pid ${status.pid}), and goes on until: interlock stop`);
      if (status.policyError) warn(status.policyError);
      else if (status.projects.length === 0)
        say("Try: interlock demo. Or, in a repository: interlock project add .");
      if (!status.sandbox)
        warn(
          "There is no sandbox, so every command needs the terminal grant and leave to run outside. See: interlock doctor",
        );
      if (onTerminal() && !options.json) await watch({});
    });
}
