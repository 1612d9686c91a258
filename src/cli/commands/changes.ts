import type { Command } from "commander";
import type { ChangeView } from "../../wire/changes.ts";
import { visible } from "../../wire/visible.ts";
import { diffWriter, pathLines, withDiff } from "../change-text.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where, wholeNumber } from "../options.ts";
import { paged } from "../pager.ts";
import { brief, type Json, jsonOption, listing, localTime, paint, report, say } from "../print.ts";

const SHOWN_PATHS = 5;

export function addChanges(program: Command): void {
  define(
    program,
    "changes",
    "list what calls have changed, newest first",
    "changes",
    "changes --agent claude --limit 5",
  )
    .addOption(projectOption("the project; by default, the one that you are in, or else all"))
    .option("--agent <name>", "only this agent's")
    .option("--limit <count>", "the most changes to show (default: 20, or 1000 with --json)", wholeNumber)
    .addOption(jsonOption())
    .action(async ({ agent, ...options }: Json & InProject & { agent?: string; limit?: number }) => {
      const limit = options.limit ?? (options.json ? 1000 : 20);
      const changes = await withHost((call) =>
        call("change.list", { ...where(options), agent, limit: limit + 1 }),
      );
      listing(
        options,
        changes.slice(0, limit),
        "No changes yet. They appear as agents edit files and run commands.",
        (shown) => shown.flatMap((change) => [...headOf(change, 100), ...pathLines(change, SHOWN_PATHS)]),
      );
      if (changes.length > limit) say(`Cut after the newest ${limit}. See more with --limit.`);
    });

  define(
    program,
    "diff <id> [paths...]",
    "show what a change did",
    "diff c3f9a01b2d4",
    "diff c3f9a01b2d4 src/main.ts",
  )
    .option("--names", "list only the paths")
    .option("--no-pager", "print straight to the terminal")
    .addOption(jsonOption())
    .action(
      (
        id: string,
        paths: string[],
        { names = false, pager, json }: Json & { names?: boolean; pager: boolean },
      ) =>
        withHost(async (call) => {
          const params = { id, paths, cwd: process.cwd() };
          if (json) {
            const { reply, diff } = await withDiff((onEvent) =>
              call("change.diff", { ...params, names }, onEvent),
            );
            return report({ json }, { ...reply, diff }, () => []);
          }
          const change = await call("change.diff", { ...params, names: true });
          await paged(pager, async (write) => {
            await write(`${[...headOf(change, Infinity), ...pathLines(change)].join("\n")}\n`);
            if (names) return;
            await write("\n");
            await call("change.diff", { ...params, names }, diffWriter(write));
          });
        }),
    );
}

function headOf(
  { id, project, agent, tool, summary, at, running, overlapped, services }: ChangeView,
  width: number,
): string[] {
  const remarks = [
    running && "still running",
    overlapped.length > 0 && `overlapped ${overlapped.join(", ")}`,
    services.length > 0 && `reached ${visible(services.join(", "))}, which undo does not cover`,
  ].filter(Boolean);
  return [
    `${paint("bold", id)}  ${paint("dim", `${localTime(at)}  ${agent} in ${project}`)}  ${tool} ${brief(summary, width)}`,
    ...(remarks.length > 0 ? [paint("yellow", `  ${remarks.join("; ")}`)] : []),
  ];
}
