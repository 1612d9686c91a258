import { once } from "node:events";
import type { Command } from "commander";
import { runningHost, withApi } from "../host.ts";
import { define } from "../options.ts";
import { type Json, jsonOption, report, say } from "../print.ts";

export function addStop(program: Command): void {
  define(
    program,
    "stop [id]",
    "stop the host and its commands, or just one command",
    "stop",
    "stop c3f9a01b7e2",
  )
    .addOption(jsonOption())
    .action(async (id: string | undefined, options: Json) => {
      const stopped = id === undefined ? await stopHost() : await stopCommand(id);
      report(options, { stopped }, () => []);
      say(stopped ? "Stopped." : "The host was not running.");
    });
}

/** Resolves once the host has gone. */
export async function stopHost(env = process.env): Promise<boolean> {
  const socket = await runningHost(env);
  if (!socket) return false;
  const closed = once(socket, "close").catch(() => {});
  await withApi(socket, (call) => call("stop", {}).then(() => closed));
  return true;
}

async function stopCommand(id: string): Promise<boolean> {
  const socket = await runningHost();
  if (socket) await withApi(socket, (call) => call("command.stop", { id }));
  return socket !== undefined;
}
