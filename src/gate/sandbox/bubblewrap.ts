import { type ChildProcess, spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Duplex } from "node:stream";
import { bubblewrapProgram } from "../../../bin/runtime.js";
import { findProgram } from "../../base/programs.ts";
import { errnoOf, Failure } from "../../wire/result.ts";
import { onDisk } from "../files/names.ts";
import { type Namespace, openNamespace, PROXY_PORT } from "./namespace.ts";
import { profileOf, SUPPORT_INSIDE } from "./profile.ts";
import type { Backend, Job, Process, Site } from "./sandbox.ts";

const ISOLATION = [
  ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"],
  // In a user namespace of its own, a command could get around the mounts that pin folders.
  ["--disable-userns"],
  ["--cap-drop", "ALL", "--new-session", "--die-with-parent"],
].flat();
const [ARGS_FD, STATUS_FD, FIRST_MOUNT_FD] = [3, 4, 5];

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
    async open(site) {
      const namespace = await openNamespace(bwrap, nsenter, site.onConnection);
      return {
        inside: { home: site.home, tmp: "/tmp", support: SUPPORT_INSIDE, proxy: `127.0.0.1:${PROXY_PORT}` },
        start: async (job) => start(bwrap, namespace, site, job),
        expose: namespace.expose,
        close: namespace.close,
      };
    },
  };
}

function start(bwrap: string, namespace: Namespace, site: Site, job: Job): Process {
  const { args, fds } = profileOf(site, job.layout, FIRST_MOUNT_FD);
  const [nsenter, ...join] = namespace.enter;
  let child: ChildProcess;
  try {
    child = spawn(nsenter, [...join, bwrap, "--args", String(ARGS_FD), "bash", "-c", "--", job.command], {
      env: {},
      stdio: ["ignore", ...job.output, "pipe", "pipe", ...fds],
    });
  } finally {
    for (const fd of fds) closeSync(fd);
  }
  // Variables go through a pipe: arguments are public, and the environment would reach bwrap itself.
  const variables = Object.entries(job.env).flatMap(([name, value]) => ["--setenv", name, value]);
  const options = [
    ...ISOLATION,
    "--json-status-fd",
    String(STATUS_FD),
    ...args,
    ...variables,
    "--chdir",
    job.cwd,
  ];
  pipeOf(child, ARGS_FD)?.end(onDisk(`${options.join("\0")}\0`));
  return supervise(child);
}

/** Killing the first process of the PID namespace ends every other, however it has detached itself. */
function supervise(child: ChildProcess): Process {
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
