import { resolve } from "node:path";
import { Argument, type Command, InvalidArgumentError } from "commander";
import type { Grant, Params, ProjectView } from "../../wire/api.ts";
import { GRANTS } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { belongsTo } from "../../wire/names.ts";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define, type InProject, projectOption, where } from "../options.ts";
import { heading, type Json, jsonOption, listing, report, say, table, warn } from "../print.ts";
import { clientConnections } from "./connect.ts";

export function addProject(program: Command): void {
  const project = define(program, "project", "choose the folders that agents may work in", "project add .");

  define(
    project,
    "add <path>",
    "add a folder, and record this shell's PATH and proxy for it",
    "project add . --grant read,write,commit",
  )
    .option("--name <name>", "by default, the folder's name")
    .option("--grant <grants>", `the whole set, from ${GRANTS.join(", ")} (default: read,write)`, (text) =>
      grantsIn(text, []),
    )
    .addOption(jsonOption())
    .action(async (path: string, { name, grant, ...options }: Json & { name?: string; grant?: Grant[] }) => {
      const params = {
        path: resolve(path),
        name,
        grants: grant,
        searchPath: process.env["PATH"] ?? "",
        proxy: proxyOfShell(),
        shell: Object.fromEntries(Object.entries(process.env).map(([key, value = ""]) => [key, value])),
      };
      const added = await withHost((call) => call("project.add", params));
      report(options, added, () => [`Added ${describe(added)}`]);
      for (const warning of added.warnings) warn(warning);
      if (!options.json) say(`Next: interlock connect claude --project ${added.name}`);
    });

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
      .addArgument(new Argument("<grants...>", GRANTS.join(", ")).argParser(grantsIn))
      .addOption(jsonOption())
      .action(async (name: string, grants: Grant[], options: Json) => {
        report(
          options,
          await withHost((call) => call("project.grant", { project: name, grants, held })),
          (view) => [describe(view)],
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
}

function describe({ name, path, grants }: ProjectView): string {
  return `${name} (${visible(path)}), with ${grants.join(", ") || "no grants"}.`;
}

function grantsIn(text: string, earlier: Grant[] | undefined): Grant[] {
  const named = text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean)
    .map((word) => {
      const grant = GRANTS.find((each) => each === word.toLowerCase());
      if (!grant) throw new InvalidArgumentError(`The grants are ${GRANTS.join(", ")}.`);
      return grant;
    });
  return [...(earlier ?? []), ...named];
}

function assignment(word: string): [string, string] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
  if (name === undefined || value === undefined)
    throw new Failure("invalid_input", `${word} has no value.\nWrite it as NAME=VALUE.`);
  return [name, value];
}

function proxyOfShell(): Params<"project.add">["proxy"] {
  const variable = (name: string): string | undefined =>
    process.env[name] || process.env[name.toUpperCase()] || undefined;
  const address = (name: string): string | undefined => {
    const url = (variable(name) ?? variable("all_proxy"))?.replace(/^(?!\w+:\/\/)/, "http://");
    if (url === undefined || /^https?:/.test(url)) return url;
    warn(`The ${name} of this shell is not an HTTP proxy, so it is not used.`);
    return undefined;
  };
  return { http: address("http_proxy"), https: address("https_proxy"), except: variable("no_proxy") };
}
