import { constants } from "node:os";
import type { Command } from "commander";
import type { Events } from "../../wire/api.ts";
import { withHost } from "../host.ts";
import { commandLine, define, type InProject, projectOption, where, wholeNumber } from "../options.ts";
import { clearProgress, complain, type Json, jsonOption, report, say, showProgress } from "../print.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function addExec(program: Command): void {
  define(
    program,
    "exec <command...>",
    "run a command through the gate, as an agent would",
    "exec -- 'npm test'",
    "exec --outside -- 'docker ps'",
  )
    .addOption(projectOption())
    .option("--outside", "run it on the machine itself, if the rules or you let it")
    .option("--timeout <seconds>", "end it after this long (default: 600)", wholeNumber)
    .addOption(jsonOption())
    .action(
      (
        words: string[],
        { timeout, outside, ...options }: Json & InProject & { timeout?: number; outside?: boolean },
      ) =>
        withHost(async (call) => {
          let interruption: keyof typeof constants.signals | undefined;
          const cancel = (signal: keyof typeof constants.signals): void => {
            interruption ??= signal;
            call("exec.cancel", {}).catch(() => {});
          };
          for (const signal of SIGNALS) process.on(signal, cancel);
          process.stdout.removeAllListeners("error").on("error", () => cancel("SIGPIPE"));

          const params = {
            ...where(options),
            command: commandLine(words),
            outside,
            timeoutMs: timeout && timeout * 1000,
          };
          const result = await call("exec", params, (event) =>
            options.json && "stream" in event ? undefined : showCommand(event),
          );
          report(options, result, () => []);
          if (result.exitCode === undefined && !options.json) complain(`${result.code}: ${result.text}`);
          if (result.change && !options.json && process.stderr.isTTY)
            say(`interlock: To take this back: interlock undo ${result.change}`);
          process.exitCode = interruption
            ? 128 + constants.signals[interruption]
            : result.code === "ok"
              ? result.exitCode
              : 1;
        }),
    );
}

/** With `aside`, all of the output goes to standard error. */
export function showCommand(event: Events["exec"], aside = false): Promise<unknown> | void {
  if ("progress" in event) return showProgress(event.progress);
  clearProgress();
  if ("stream" in event)
    return new Promise((written) =>
      process[aside ? "stderr" : event.stream].write(event.base64, "base64", written),
    );
  if ("notes" in event) return event.notes.forEach((note) => complain(`interlock: ${note}`));
  say(
    `interlock: ${event.asked.reasons.join(" ")}\ninterlock: Waiting. In another terminal, run: interlock approve ${event.asked.id}`,
  );
}
