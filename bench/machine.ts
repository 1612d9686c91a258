// A scratch machine: its own home, its own host, and one project under the default policy.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheFolder } from "../bin/runtime.js";
import type { Owner } from "../test/support/real-project/project.ts";
import { generateProject } from "./project.ts";

export const LAUNCHER = fileURLToPath(new URL("../bin/interlock.js", import.meta.url));

/** The Node that users start commands and MCP servers with, peers included: the one that ran npm. */
export const NODE: string = process.env["npm_node_execpath"] ?? process.execPath;

export interface Machine extends Owner {
  files: number;
  /** Files of commands to judge, with a line of `{"command"}` for each. */
  samples: string[];
}

export function createMachine(files: number, samples: string[]): Machine {
  const machine = { ...emptyMachine(), files, samples };
  writeFileSync(join(machine.home, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n");
  generateProject(machine.root, files, machine.env);
  interlock(machine, "project", "add", machine.root);
  return machine;
}

/** The host is stopped and the folder removed when this process ends, by a signal or an error too. */
export function emptyMachine(): Owner {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "interlock-bench-")));
  const home = join(base, "home");
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    INTERLOCK_HOME: join(base, "state"),
    XDG_CACHE_HOME: dirname(cacheFolder()),
  };
  const machine = { base, home, root: join(home, "app"), env };
  mkdirSync(machine.root, { recursive: true });
  process.on("exit", () => {
    try {
      interlock(machine, "stop");
    } finally {
      rmSync(base, { recursive: true, force: true });
    }
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  return machine;
}

/** A signal ends this process without leaving any block, and servers must not outlive it. */
export function cleanUpOnExit(): DisposableStack {
  const cleanUp = new DisposableStack();
  process.prependListener("exit", () => cleanUp.dispose());
  return cleanUp;
}

/** Runs the real command in the project. It must succeed. */
export function interlock({ root, env }: Owner, ...args: string[]): string {
  const options = { cwd: root, env, encoding: "utf8", stdio: "pipe" } as const;
  return execFileSync(NODE, [LAUNCHER, ...args], options);
}

/** Starts a host that has not seen the project yet, and returns its process id. */
export function restartHost(machine: Machine): number {
  interlock(machine, "stop");
  const { pid }: { pid: number } = JSON.parse(interlock(machine, "up", "--json"));
  return pid;
}
