import { type Command, Option } from "commander";
import type { EnvFile } from "../../wire/access.ts";
import { Failure } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where, wordsIn } from "../options.ts";
import { type Json, jsonOption, listing, say, table } from "../print.ts";

type Options = Json & InProject & { keys?: string[]; masked?: boolean; standIn?: boolean };

export function addEnvFile(project: Command): void {
  define(
    project,
    "env-file [files...]",
    "choose what commands find in an env file, or list the choices; file tools never read one",
    "project env-file .env --keys PORT,DATABASE_URL",
    "project env-file .env.test --masked",
  )
    .addOption(
      new Option("--keys <keys>", "a stand-in with just these keys")
        .argParser(wordsIn)
        .conflicts(["masked", "standIn"]),
    )
    .addOption(
      new Option("--masked", "all of it, with its values masked in their output").conflicts("standIn"),
    )
    .option("--stand-in", "none of it (the default)")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (paths: string[], { keys, masked, standIn, ...options }: Options) => {
      const choice: EnvFile | undefined = keys
        ? { keys }
        : masked
          ? "masked"
          : standIn
            ? "stand-in"
            : undefined;
      if (choice && paths.length === 0)
        throw new Failure(
          "invalid_input",
          "No file is named.\nWrite it as in: interlock project env-file .env --masked",
        );
      const files = await withHost((call) => call("project.envFiles", { ...where(options), paths, choice }));
      listing(options, files, "The project has no env file.", () =>
        table(files.map(({ id, choice: each }) => [visible(id), describe(each)])),
      );
      if (masked)
        say("Masking stops accidents, not intent: a command can still encode a value, save it or send it.");
    });
}

function describe(choice: EnvFile): string {
  if (choice === "masked") return "readable by commands, and masked in their output";
  return choice === "stand-in"
    ? "a stand-in"
    : `a stand-in with ${choice.keys.join(", ")}${choice.whileHarmless ? ", each while it is harmless" : ""}`;
}
