import { text } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { Registry, RegistryView } from "../../wire/access.ts";
import { PACKAGE_TOOLS } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where } from "../options.ts";
import { heading, type Json, jsonOption, listing, report, say, table } from "../print.ts";

type Options = Json & InProject;

export function addRegistry(program: Command): void {
  const registry = define(
    program,
    "registry",
    "choose where a project's packages come from",
    "registry list",
  );

  define(
    registry,
    "add <url>",
    "add a registry that project add did not find, or give one a new token",
    'registry add https://npm.example.com/ --name @team --token-stdin <<< "$NPM_TOKEN"',
  )
    .addOption(
      new Option("--tool <tool>", "whose registry it is; npm also serves pnpm and Yarn 1")
        .choices(PACKAGE_TOOLS)
        .default("npm"),
    )
    .option(
      "--name <name>",
      "default, an npm @scope or an index's name; leave it out if the project's own settings name the registry",
    )
    .option("--token-stdin", "read a token, or USER:PASSWORD, from standard input")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(
      async (
        url: string,
        { tool, name, tokenStdin, ...options }: Options & Omit<Registry, "url"> & { tokenStdin?: boolean },
      ) => {
        if (tokenStdin && process.stdin.isTTY)
          throw new Failure(
            "invalid_input",
            "A token that is typed here would show on the screen.\nPipe it in.",
          );
        const token = tokenStdin ? (await text(process.stdin)).trim() : undefined;
        const params = { ...where(options), registry: { tool, name, url: url.replace(/\/?$/, "/") }, token };
        report(options, await withHost((call) => call("registry.add", params)), (added) => describe([added]));
      },
    );

  define(registry, "list", "list a project's registries", "registry list")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (options: Options) => {
      const all = await withHost((call) => call("registry.list", where(options)));
      listing(
        options,
        all,
        "No registries are set. To carry over yours, run: interlock project add .",
        describe,
      );
    });

  define(
    registry,
    "rm <url>",
    "remove a registry, and forget its token",
    "registry rm https://npm.example.com/",
  )
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (url: string, options: Options) => {
      const removed = await withHost((call) => call("registry.remove", { ...where(options), url }));
      report(options, removed, () => [`Removed ${visible(url)}.`]);
      say("The rule that lets commands connect to it stays. See: interlock rule list");
    });
}

function describe(registries: RegistryView[]): string[] {
  return table([
    heading("TOOL", "NAME", "URL", "TOKEN"),
    ...registries.map(({ tool, name = "", url, token }) => [
      tool,
      name,
      visible(url),
      token ? "in the vault" : "none",
    ]),
  ]);
}
