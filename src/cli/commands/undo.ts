// `undo`, `checkpoint` and `restore`.
import { type Command, Option } from "commander";
import type { ChangeEvent, UndoView } from "../../wire/changes.ts";
import type { Call } from "../../wire/client.ts";
import { Failure, tried } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { diffWriter, pathLines, withDiff } from "../change-text.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, timeOf, where } from "../options.ts";
import { paged } from "../pager.ts";
import { heading, type Json, jsonOption, listing, localTime, report, say, table } from "../print.ts";

type Options = Json & InProject & { preview?: boolean };

const SHOWN_PATHS = 40;

export function addUndo(program: Command): void {
  define(
    program,
    "undo [id] [paths...]",
    "take back a change, some files of it, or all since a point",
    "undo c3f9a01b2d4",
    "undo c3f9a01b2d4 src/main.ts",
    "undo --since 30m --preview",
  )
    .option("--since <point>", "a change, which is included; a checkpoint; a span such as 30m; or a date")
    .addOption(previewOption())
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(
      (id: string | undefined, paths: string[], { since, ...options }: Options & { since?: string }) => {
        const preview = options.preview ?? false;
        if (id !== undefined && since === undefined)
          return takeBack(options, (call, show) =>
            call("change.undo", { id, paths, cwd: process.cwd(), preview }, show),
          );
        if (id !== undefined || since === undefined)
          throw new Failure(
            "invalid_input",
            "Name either one change, or a point with --since.\nSee: interlock changes",
          );
        const point = tried(() => timeOf(since)) ?? since;
        return takeBack(options, (call, show) =>
          call("change.undoSince", { ...where(options), point, preview }, show),
        );
      },
    );

  define(
    program,
    "checkpoint [name]",
    "mark how the project's files are now, to restore them later",
    "checkpoint before-upgrade",
    "checkpoint --list",
  )
    .option("--list", "list the checkpoints")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action((name: string | undefined, { list, ...options }: Options & { list?: boolean }) =>
      withHost(async (call) => {
        if (list || name === "list") {
          return listing(
            options,
            await call("checkpoint.list", where(options)),
            "No checkpoints yet. Run: interlock checkpoint",
            (all) =>
              table([
                heading("id", "made", "project", "name"),
                ...all.map((each) => [each.id, localTime(each.at), each.project, visible(each.name ?? "")]),
              ]),
          );
        }
        const made = await call(
          "checkpoint.make",
          { ...where(options), name },
          diffWriter(async () => {}),
        );
        report(options, made, ({ id }) => [id]);
        if (!options.json) say(`To come back to this point: interlock restore ${made.id}`);
      }),
    );

  define(
    program,
    "restore <checkpoint>",
    "put the project's files back as they were at a checkpoint",
    "restore before-upgrade --preview",
    "restore before-upgrade",
  )
    .addOption(previewOption())
    .addOption(projectOption())
    .addOption(jsonOption())
    .action((id: string, options: Options) =>
      takeBack(options, (call, show) =>
        call("checkpoint.restore", { ...where(options), id, preview: options.preview ?? false }, show),
      ),
    );
}

function previewOption(): Option {
  return new Option("-n, --preview", "show what would change, and change nothing");
}

async function takeBack(
  { json, preview }: Options,
  ask: (call: Call, show: (event: ChangeEvent) => unknown) => Promise<UndoView>,
): Promise<void> {
  if (json) {
    const { reply, diff } = await withHost((call) => withDiff((onEvent) => ask(call, onEvent)));
    return report({ json }, preview ? { ...reply, diff } : reply, () => []);
  }
  await paged(preview === true, async (write) => {
    const done = await withHost((call) => ask(call, diffWriter(write)));
    const head =
      done.count === 0
        ? "There is nothing to take back."
        : preview
          ? "\nThis would change, and nothing has yet:"
          : "Taken back:";
    const next = done.id ? [`To reverse this: interlock undo ${done.id}`] : [];
    await write(
      `${[head, ...pathLines(done, preview ? Infinity : SHOWN_PATHS), ...done.notes, ...next].join("\n")}\n`,
    );
  });
}
