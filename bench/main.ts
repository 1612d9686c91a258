// `npm run bench -- [--files N] [--commands FILE]... [name...]`. A missed target is printed; only a wrong result fails.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { createMachine, type Machine, NODE } from "./machine.ts";
import { net } from "./net.ts";
import { FEWEST_FILES } from "./project.ts";
import { realProject } from "./real-project.ts";
import { HEADING, line, type Row } from "./report.ts";
import { bigFile, flood, idle, tools } from "./size.ts";
import { changed, snapshot, undo } from "./undo.ts";
import { verdict } from "./verdict.ts";
import { cli, cold, edit, find, outside, read, run, search, start } from "./speed.ts";

type Measurement = (machine: Machine) => Promise<Row[]>;

const MEASUREMENTS: Record<string, Measurement> = {
  run,
  change: changed,
  undo,
  outside,
  verdict,
  start,
  read,
  edit,
  find,
  search,
  cli,
  cold,
  tools,
  ...(process.platform === "linux" && {
    snapshot,
    idle,
    "big-file": bigFile,
    flood,
    project: realProject,
    net,
  }),
};

const { files, samples, picked } = readArguments();
console.error(`Generating a project of ${files} files.`);
const machine = createMachine(files, samples);
const started = execFileSync(NODE, ["--version"], { encoding: "utf8" }).trim();
console.log(`${files} files, ${availableParallelism()} x ${cpus()[0]?.model}`);
console.log(`Commands and MCP servers start on Node ${started}; the host runs on ${process.version}.`);
console.log(`Times are medians.\n\n${HEADING}`);
for (const measure of picked) for (const row of await measure(machine)) console.log(line(row));

function readArguments(): { files: number; samples: string[]; picked: Measurement[] } {
  const names = Object.keys(MEASUREMENTS);
  try {
    const { values, positionals } = parseArgs({
      options: {
        files: { type: "string", default: "20000" },
        commands: { type: "string", multiple: true, default: [] },
      },
      allowPositionals: true,
    });
    if (!/^\d+$/.test(values.files) || Number(values.files) < FEWEST_FILES)
      throw new Error(`--files takes a whole number from ${FEWEST_FILES}.`);
    const unknown = positionals.find((name) => !names.includes(name));
    if (unknown !== undefined) throw new Error(`No measurement is called ${unknown}.`);
    const wanted = positionals.length > 0 ? positionals : names;
    return {
      files: Number(values.files),
      samples: values.commands,
      picked: wanted.flatMap((name) => MEASUREMENTS[name] ?? []),
    };
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    console.error(`Usage: npm run bench -- [--files N] [--commands FILE]... [${names.join("|")}]...`);
    return process.exit(2);
  }
}
