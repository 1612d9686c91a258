import type { Command } from "commander";
import { linesOf } from "../../base/socket.ts";
import type { Params, VerdictView } from "../../wire/api.ts";
import type { Call } from "../../wire/client.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { commandLine, define, type InProject, projectOption, where } from "../options.ts";
import { type Json, jsonOption, paintEffect, print, report, toJson } from "../print.ts";

type Caller = Omit<Params<"check">, "command">;

export function addCheck(program: Command): void {
  define(
    program,
    "check [command...]",
    "show the verdict that a command would get, and run nothing",
    "check -- 'git push origin main'",
  )
    .addOption(projectOption())
    .option("--agent <name>", "judge it as this agent's")
    .option("--stdin", 'read lines of {"command"}, and print a line of JSON for each')
    .addOption(jsonOption())
    .action(
      async (
        words: string[],
        { agent, stdin, ...options }: Json & InProject & { agent?: string; stdin?: boolean },
      ) => {
        if (Boolean(stdin) === words.length > 0)
          throw new Failure(
            "invalid_input",
            "Give either a command after --, or --stdin.\nSee: interlock check --help",
          );
        const caller = { ...where(options), agent };
        if (stdin) return withHost((call) => checkLines(call, caller));
        const found = await withHost((call) => call("check", { ...caller, command: commandLine(words) }));
        report(options, found, () => [`${paintEffect(found.verdict)}: ${visible(found.reason)}`]);
        if (found.verdict !== "allow") process.exitCode = 1;
      },
    );
}

/** Every line that is not blank gets one answer, so the two sides stay in step. */
async function checkLines(call: Call, caller: Caller): Promise<void> {
  await call("project.find", { project: caller.project, cwd: caller.cwd });
  let number = 0;
  for await (const line of linesOf(process.stdin)) {
    number++;
    if (!line.trim()) continue;
    const unjudged = (error: unknown): VerdictView => {
      process.exitCode = 1;
      return { verdict: "deny", rule: null, reason: `Line ${number}: ${messageOf(error)}` };
    };
    print(toJson(await checkLine(call, caller, line).catch(unjudged)));
  }
}

async function checkLine(call: Call, caller: Caller, line: string): Promise<VerdictView> {
  const command: unknown = JSON.parse(line.trim())?.command;
  if (typeof command !== "string") throw new Error('it has no "command".');
  return call("check", { ...caller, command });
}
