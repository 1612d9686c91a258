import { spawnSync } from "node:child_process";
import { closeSync } from "node:fs";
import { bubblewrapProgram } from "../../../bin/runtime.js";
import { SYSTEM_PATH } from "../../base/places.ts";
import { findProgram } from "../../base/programs.ts";
import { Failure, tried } from "../../wire/result.ts";
import { FIRST_MOUNT_FD, startWaiting, type Waiting } from "./bubblewrap-process.ts";
import { type Namespace, openNamespace, PROXY_PORT } from "./namespace.ts";
import { profileOf, SUPPORT_INSIDE } from "./profile.ts";
import type { Backend, Job, Process, Sandbox, Site } from "./sandbox.ts";

const AHEAD_MS = 120_000;
/** In a container, bubblewrap is often installed and not let make namespaces. */
const TRIAL = "--unshare-user --unshare-pid --unshare-net --ro-bind / / --proc /proc true".split(" ");

export function findBubblewrap(): Backend {
  const bwrap = bubblewrapProgram();
  const nsenter = findProgram("nsenter");
  if (!bwrap || !nsenter) {
    throw new Failure(
      "unavailable",
      `This machine has no sandbox: it lacks ${bwrap ? "nsenter (util-linux)" : "bubblewrap 0.10 or later"}.\nThe owner can run: interlock doctor --fix`,
    );
  }
  const { status, stderr } = spawnSync(bwrap, TRIAL, { env: { PATH: SYSTEM_PATH }, encoding: "utf8" });
  if (status !== 0)
    throw new Failure(
      "unavailable",
      `This machine has no sandbox: bubblewrap does not work here (${stderr?.trim()}).\nThe owner can run: interlock doctor`,
    );
  return {
    name: "bubblewrap",
    open: async (site) => sandboxIn(await openNamespace(bwrap, nsenter, site.onConnection), bwrap, site),
  };
}

/** Starting a process takes a quarter of a command's time, so when one ends the next is started ahead. */
function sandboxIn(namespace: Namespace, bwrap: string, site: Site): Sandbox {
  const prepare = (fds: number[]): Waiting => startWaiting([...namespace.enter, bwrap], site.pipes, fds);
  let ahead: Waiting | undefined;
  let timer: NodeJS.Timeout | undefined;
  let closed = false;

  function takeAhead(): Waiting | undefined {
    const taken = ahead;
    ahead = undefined;
    clearTimeout(timer);
    return taken;
  }
  function startAhead(fds: number[]): void {
    if (!closed && !ahead) {
      ahead = tried(() => prepare(fds));
      timer = setTimeout(() => takeAhead()?.dismiss(), AHEAD_MS).unref();
    }
    for (const fd of fds) closeSync(fd);
  }
  async function start(job: Job): Promise<Process> {
    const { args, fds } = profileOf(site, job.layout, FIRST_MOUNT_FD);
    const afterwards = (): void =>
      void Promise.resolve(job.answered).then(() => setTimeout(startAhead, 1, fds));
    try {
      const ready = takeAhead();
      const fits = ready?.holds(fds);
      if (!fits) ready?.dismiss();
      const process = (ready && fits ? ready : prepare(fds)).run(job, args);
      process.ended.then(afterwards, afterwards);
      return process;
    } catch (error) {
      afterwards();
      throw error;
    }
  }
  return {
    inside: { home: site.home, tmp: "/tmp", support: SUPPORT_INSIDE, proxy: `127.0.0.1:${PROXY_PORT}` },
    start,
    expose: namespace.expose,
    loopback: namespace.loopback,
    close() {
      closed = true;
      takeAhead()?.dismiss();
      namespace.close();
    },
  };
}
