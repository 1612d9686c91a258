// What else a command comes to, for the rules that ask or deny: what it hands on, and its plain spelling.
import { basename } from "node:path";
import { argumentsOf, type Syntax } from "../shell/arguments.ts";
import type { Field } from "../shell/field.ts";
import { type Launch, type Launcher, sourceOf } from "./launch.ts";
import { concurrently, nodeRun, packageManager, runAll, taskRunner } from "./package-managers.ts";
import { scriptOf } from "./scripts.ts";

/** Scripts that are programs in their own right. */
const ENTRY = /(?:^|\/)(manage\.py|artisan|rails|rake|console)$|node_modules\/(?:\.bin\/)?([\w-]+)/;

const interpreter: Launcher = (args, name) => {
  const script = scriptOf(name, args);
  const [, entry, installed] = ENTRY.exec(script?.last.text ?? "") ?? [];
  const program = script?.files.length === 0 ? script.last.text : (entry ?? installed);
  if (!script || !program) return nodeRun(args);
  return [{ line: sourceOf([{ text: program }, ...args.slice(args.indexOf(script.last) + 1)]) }];
};

const CONTAINERS: Syntax = {
  valued: `-f --file -p --project-name --publish --profile --project-directory --env-file -H --host --context
    -e --env -u --user -w --workdir -v --volume --name --network --entrypoint --index --platform --mount`,
  leading: true,
};

/** What is run in a container, after the name of the container, service or image. */
const container: Launcher = (args) => {
  const [verb, ...rest] = argumentsOf(args, CONTAINERS).operands;
  if (verb?.text === "compose" || verb?.text === "container")
    return inContainer(argumentsOf(rest, CONTAINERS).operands);
  return verb ? inContainer([verb, ...rest]) : [];
};

function inContainer([verb, ...rest]: readonly Field[]): Launch[] {
  if (verb?.text !== "exec" && verb?.text !== "run") return [];
  return [{ line: sourceOf(argumentsOf(rest, CONTAINERS).operands.slice(1)) }];
}

/** They take several tasks at once. rake's tasks for the database are those of rails. */
function eachTask(program: string, task: RegExp): Launcher {
  return (args) =>
    args.flatMap(({ text }) => task.exec(text)?.[0] ?? []).map((text) => spelled(program, text));
}

/** Redis takes its commands in any letter case. */
const redis: Launcher = (args, name) =>
  args.some(({ text }) => /^flush(all|db)$/i.test(text))
    ? [
        {
          line: sourceOf([{ text: name }, ...args]).replace(/\bflush(all|db)\b/gi, (word) =>
            word.toLowerCase(),
          ),
        },
      ]
    : [];

const DROP = /(?:^|;)\s*drop\s+(database|schema)\b/gi;

/** Each statement that drops a database or a schema, alone and in lower case. */
function statements(program: string, option: string, long: string): Launcher {
  return (args) =>
    argumentsOf(args, { valued: `${option} ${long}`, suffixed: "-p -u -U -h -d -D" })
      .valuesOf(`${option} ${long}`)
      .flatMap(({ text, rough }) => [...`${text};${rough}`.matchAll(DROP)])
      .map(([, kind = ""]) => spelled(program, option, `drop ${kind.toLowerCase()}`));
}

const mongo: Launcher = (args) =>
  args.some(({ text }) => text.includes("dropDatabase"))
    ? [spelled("mongosh", "--eval", "dropDatabase")]
    : [];

/** They set variables, and run what follows `--`. */
const afterDashes: Launcher = (args) => {
  const at = args.findIndex(({ text }) => text === "--");
  return at < 0 ? [] : [{ line: sourceOf(args.slice(at + 1)) }];
};

function spelled(...words: string[]): Launch {
  return { line: sourceOf(words.map((text) => ({ text }))) };
}

const LAUNCHERS = new Map(
  (
    [
      ["npm pnpm yarn bun", packageManager],
      ["npm-run-all run-s run-p", runAll],
      ["concurrently conc", concurrently],
      ["turbo lerna", taskRunner],
      ["node ts-node tsx python php ruby", interpreter],
      ["docker podman docker-compose podman-compose", container],
      ["rails rake", eachTask("rails", /^db:[\w:]+/)],
      ["mix", eachTask("mix", /^ecto\.\w+/)],
      ["redis-cli valkey-cli", redis],
      ["mongosh mongo", mongo],
      ["mise op infisical doppler", afterDashes],
      ["psql", statements("psql", "-c", "--command")],
      ["mysql mariadb", statements("mysql", "-e", "--execute")],
    ] satisfies [string, Launcher][]
  ).flatMap(([names, launcher]) => names.split(" ").map((name) => [name, launcher] as const)),
);

export function launchedBy(fields: readonly Field[]): Launch[] {
  const name = basename(fields[0]?.text ?? "").replace(/(?<=^(python|php|ruby))[\d.]+$/, "");
  return LAUNCHERS.get(name)?.(fields.slice(1), name) ?? [];
}
