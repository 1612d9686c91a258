import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, fstatSync } from "node:fs";
import { Duplex } from "node:stream";
import { bubblewrapProgram } from "../../../bin/runtime.js";
import { findProgram } from "../../base/programs.ts";
import { errnoOf, Failure } from "../../wire/result.ts";
import { onDisk } from "../files/names.ts";
import { type Namespace, openNamespace, PROXY_PORT } from "./namespace.ts";
import { profileOf, SUPPORT_INSIDE } from "./profile.ts";
import type { Backend, Job, Output, Process, Sandbox, Site } from "./sandbox.ts";

const ISOLATION = [
  ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"],
  // In a user namespace of its own, a command could get around the mounts that pin folders.
  ["--disable-userns"],
  ["--cap-drop", "ALL", "--new-session", "--die-with-parent"],
].flat();
const [ARGS_FD, STATUS_FD, FIRST_MOUNT_FD] = [3, 4, 5];
const SHELL =
  'exec 2>&"$INTERLOCK_STDERR"; export -n INTERLOCK_STDERR INTERLOCK_COMMAND; eval -- "$INTERLOCK_COMMAND"';
const AHEAD_MS = 120_000;

/** A bwrap that is blocked on reading its options. */
interface Waiting {
  child: ChildProcess;
  output: Output;
  /** The files that it has descriptors of. */
  holds: string | undefined;
}

export function findBubblewrap(): Backend {
  const bwrap = bubblewrapProgram();
  const nsenter = findProgram("nsenter");
  if (!bwrap || !nsenter) {
    throw new Failure(
      "unavailable",
      `Commands need a sandbox, and this machine lacks ${bwrap ? "nsenter (util-linux)" : "bubblewrap 0.10 or later"}.\nThe owner can run: interlock doctor --fix`,
    );
  }
  return {
    name: "bubblewrap",
    open: async (site) => sandboxIn(await openNamespace(bwrap, nsenter, site.onConnection), bwrap, site),
  };
}

/** Starting a process takes a quarter of a command's time, so the next one is started ahead. It mounts nothing until it gets its job. */
function sandboxIn(namespace: Namespace, bwrap: string, site: Site): Sandbox {
  let ahead: Waiting | undefined;
  let timer: NodeJS.Timeout | undefined;
  let closed = false;

  function dismiss(): void {
    clearTimeout(timer);
    ahead?.child.kill("SIGKILL");
    for (const fd of ahead?.output ?? []) closeSync(fd);
    ahead = undefined;
  }
  function startAhead(fds: number[]): void {
    try {
      if (closed || ahead) return;
      ahead = startWaiting(namespace, bwrap, site, fds);
      timer = setTimeout(dismiss, AHEAD_MS).unref();
    } catch {
      // The next command starts its own, and reports what is wrong.
    } finally {
      for (const fd of fds) closeSync(fd);
    }
  }
  return {
    inside: { home: site.home, tmp: "/tmp", support: SUPPORT_INSIDE, proxy: `127.0.0.1:${PROXY_PORT}` },
    async start(job) {
      const { args, fds } = profileOf(site, job.layout, FIRST_MOUNT_FD);
      if (ahead?.holds !== identityOf(fds) || ahead.child.exitCode !== null || ahead.child.signalCode)
        dismiss();
      clearTimeout(timer);
      const over = Promise.withResolvers<unknown>();
      void over.promise.then(() => setTimeout(startAhead, 1, fds));
      try {
        const { child, output } = ahead ?? startWaiting(namespace, bwrap, site, fds);
        child.on("close", over.resolve).on("error", over.resolve);
        pipeOf(child, ARGS_FD)?.end(optionsFor(job, args));
        return { output, ...supervise(child) };
      } catch (error) {
        over.resolve(undefined);
        throw error;
      } finally {
        ahead = undefined;
      }
    },
    expose: namespace.expose,
    close() {
      closed = true;
      dismiss();
      namespace.close();
    },
  };
}

function startWaiting(namespace: Namespace, bwrap: string, { pipes }: Site, fds: number[]): Waiting {
  const [nsenter, ...enter] = namespace.enter;
  const line = [...enter, bwrap, ...ISOLATION, "--args", String(ARGS_FD), "bash", "-c", SHELL];
  const [child, output] = pipes.connect((writers) =>
    spawn(nsenter, line, { env: {}, stdio: ["ignore", ...writers, "pipe", "pipe", ...fds] }),
  );
  return { child: child.on("error", () => {}), output, holds: child.pid ? identityOf(fds) : undefined };
}

/** An inode's number is not used again while a descriptor holds it, so equal numbers mean the same files. */
function identityOf(fds: number[]): string {
  return fds
    .map((fd) => fstatSync(fd, { bigint: true }))
    .map(({ dev, ino }) => `${dev}:${ino}`)
    .join();
}

/** These go through a pipe: arguments are public, and the environment would reach bwrap itself. The command comes last, so a cut-off list runs nothing. */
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
    if (!wanted || !first || child.exitCode !== null || child.signalCode !== null) return;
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
