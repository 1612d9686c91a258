import { Argument, type Command } from "commander";
import type { Grant } from "../../wire/api.ts";
import { Failure } from "../../wire/result.ts";
import { belongsTo, GRANTS } from "../../wire/names.ts";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define, type InProject, listFrom, projectOption, where } from "../options.ts";
import { heading, type Json, jsonOption, listing, report, table, warn } from "../print.ts";
import { clientConnections } from "./connect.ts";
import { addEnvFile } from "./env-file.ts";
import { addProjectAdd, describeProject } from "./project-add.ts";

export function addProject(program: Command): void {
  const project = define(program, "project", "choose the folders that agents may work in", "project add .");

  addProjectAdd(project);

  define(project, "list", "list the projects", "project list")
    .addOption(jsonOption())
    .action(async (options: Json) => {
      listing(
        options,
        await withHost((call) => call("project.list", {})),
        "No projects yet. Run: interlock project add PATH",
        (projects) =>
          table([
            heading("NAME", "GRANTS", "PATH"),
            ...projects.map(({ name, grants, path }) => [name, grants.join(","), visible(path)]),
          ]),
      );
    });

  define(
    project,
    "rm <name>",
    "forget a project, its rules and its private home; its files stay",
    "project rm app",
  )
    .addOption(jsonOption())
    .action(async (name: string, options: Json) => {
      const removed = await withHost((call) => call("project.remove", { project: name }));
      report(options, removed, () => [`Removed ${name}.`]);
      removed.warnings.forEach(warn);
      for (const { client, project: of } of await clientConnections(undefined)) {
        if (belongsTo(name, of))
          warn(
            `${client} is still connected to it, and has no tools. Run: interlock disconnect ${client} --project ${of}`,
          );
      }
    });

  for (const [verb, held] of [
    ["grant", true],
    ["revoke", false],
  ] as const) {
    define(project, `${verb} <name>`, `turn grants ${held ? "on" : "off"}`, `project ${verb} app commit`)
      .addArgument(new Argument("<grants...>", GRANTS.join(", ")).argParser(listFrom(GRANTS, "grants")))
      .addOption(jsonOption())
      .action(async (name: string, grants: Grant[], options: Json) => {
        report(
          options,
          await withHost((call) => call("project.grant", { project: name, grants, held })),
          (view) => [describeProject(view)],
        );
      });
  }

  define(
    project,
    "env [words...]",
    "set variables for a project's commands, or list their names",
    "project env app NODE_ENV=test",
    "project env --unset NODE_ENV",
  )
    .usage("[options] [name] [VARIABLE=VALUE...]")
    .option("--unset <variables...>", "remove variables")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (words: string[], { unset = [], ...options }: Json & InProject & { unset?: string[] }) => {
      const named = words[0]?.includes("=") === false ? words.shift() : undefined;
      const params = {
        ...where({ project: named ?? options.project }),
        set: Object.fromEntries(words.map(assignment)),
        unset,
      };
      const { env } = await withHost((call) => call("project.env", params));
      listing(
        options,
        env.map((id) => ({ id })),
        "No variables are set. Run: interlock project env NAME=VALUE",
        () => env,
      );
    });

  addEnvFile(project);
}

function assignment(word: string): [string, string] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
  if (name === undefined || value === undefined)
    throw new Failure("invalid_input", `${word} has no value.\nWrite it as NAME=VALUE.`);
  return [name, value];
}
