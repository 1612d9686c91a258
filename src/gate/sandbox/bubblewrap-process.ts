// One bwrap process. It starts blocked on reading its options, and mounts nothing until it has them.
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, fstatSync } from "node:fs";
import { Duplex } from "node:stream";
import { errnoOf } from "../../wire/result.ts";
import { onDisk } from "../files/names.ts";
import { isPeerOf } from "./peers.ts";
import type { Pipes } from "./pipes.ts";
import type { Job, Process } from "./sandbox.ts";

const ISOLATION = [
  ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"],
  // The namespace around it takes the owner for root.
  ["--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())],
  // In a user namespace of its own, a command could get around the mounts that pin folders.
  ["--disable-userns"],
  // bwrap's own first process holds the host's /proc open for a moment after the command has started.
  ["--as-pid-1"],
  ["--cap-drop", "ALL", "--new-session", "--die-with-parent"],
].flat();
const [ARGS_FD, STATUS_FD] = [3, 4];
export const FIRST_MOUNT_FD = 5;
/** The first process only waits, because the kernel shields it from signals. It keeps its own remarks to itself. */
const SHELL = [
  'exec 3>&"$INTERLOCK_STDERR" 2>/dev/null',
  'set -- "$INTERLOCK_COMMAND"',
  "unset INTERLOCK_STDERR INTERLOCK_COMMAND",
  '(exec bash -c -- "$1" 2>&3 3>&-)',
  "exit",
].join("; ");

export interface Waiting {
  /** Whether it is still there, and has descriptors of these very files. */
  holds(fds: number[]): boolean;
  run(job: Job, mounts: string[]): Process;
  dismiss(): void;
}

/** `line` is the command line up to and including bwrap. `fds` stay the caller's to close. */
export function startWaiting(
  [program, ...line]: [string, ...string[]],
  pipes: Pipes,
  fds: number[],
): Waiting {
  const args = [...line, ...ISOLATION, "--args", String(ARGS_FD), "/bin/sh", "-c", SHELL];
  const held = inodesOf(fds);
  const [child, output] = pipes.connect((writers) =>
    spawn(program, args, { env: {}, stdio: ["ignore", ...writers, "pipe", "pipe", ...fds] }),
  );
  child.on("error", () => {});
  return {
    holds: (wanted) => child.pid !== undefined && !hasEnded(child) && inodesOf(wanted) === held,
    run(job, mounts) {
      pipeOf(child, ARGS_FD)?.end(optionsFor(job, mounts));
      return { output, ...supervise(child) };
    },
    dismiss() {
      child.kill("SIGKILL");
      for (const fd of output) closeSync(fd);
    },
  };
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

/** An inode's number is not used again while a descriptor holds it, so equal numbers mean the same files. */
function inodesOf(fds: number[]): string {
  return fds
    .map((fd) => fstatSync(fd, { bigint: true }))
    .map(({ dev, ino }) => `${dev}:${ino}`)
    .join();
}

/**
 * These go through a pipe: arguments are public, and the environment would reach bwrap itself.
 * The command comes last, so a list that is cut off runs nothing.
 */
function optionsFor({ command, cwd, env, apart }: Job, mounts: string[]): string | Buffer {
  const variables = Object.entries({
    ...env,
    INTERLOCK_STDERR: apart ? "2" : "1",
    INTERLOCK_COMMAND: command,
  });
  const options = ["--json-status-fd", String(STATUS_FD), ...mounts, "--chdir", cwd];
  const all = [...options, ...variables.flatMap((variable) => ["--setenv", ...variable])];
  if (all.some((option) => option.includes("\0"))) throw new Error("an option of the sandbox holds a NUL");
  return onDisk(`${all.join("\0")}\0`);
}

/** Killing the first process of the PID namespace ends every other, however it has detached itself. */
function supervise(child: ChildProcess): Omit<Process, "output"> {
  let status = "";
  let wanted: NodeJS.Signals | undefined;
  const field = (name: string): number | undefined => {
    const digits = new RegExp(`"${name}": (\\d+)\\D`).exec(status)?.[1];
    return digits === undefined ? undefined : Number(digits);
  };
  function deliver(): void {
    const first = field("child-pid");
    if (!wanted || !first || hasEnded(child)) return;
    try {
      process.kill(wanted === "SIGKILL" ? first : -first, wanted);
    } catch (error) {
      if (errnoOf(error) !== "ESRCH") throw error;
    }
  }
  pipeOf(child, STATUS_FD)?.on("data", (chunk) => {
    status += String(chunk);
    deliver();
  });
  return {
    ended: new Promise((resolve, reject) => {
      child.on("error", reject);
      child.on("close", (_, signal) => resolve(field("exit-code") ?? (signal || wanted ? 137 : undefined)));
    }),
    made: (connection) => isPeerOf(connection, field("child-pid")),
    kill(signal) {
      wanted = signal;
      deliver();
    },
  };
}

/** A pipe that breaks means that bwrap has ended, which its exit reports. */
function pipeOf(child: ChildProcess, fd: number): Duplex | undefined {
  const pipe = child.stdio?.[fd];
  return pipe instanceof Duplex ? pipe.on("error", () => {}) : undefined;
}
