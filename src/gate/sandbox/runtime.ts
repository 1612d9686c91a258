// The sandbox of macOS, on @anthropic-ai/sandbox-runtime. It runs on Linux too, so that it can be tested there.
import { type ChildProcess, spawn } from "node:child_process";
import { on, once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { dirname, join } from "node:path";
import { Duplex } from "node:stream";
import { rgPath } from "@vscode/ripgrep";
import { bubblewrapProgram, downloaded } from "../../../bin/runtime.js";
import { installed } from "../../base/installation.ts";
import { SYSTEM_PATH } from "../../base/places.ts";
import { findProgram } from "../../base/programs.ts";
import { quoted } from "../../base/quoted.ts";
import { Failure } from "../../wire/result.ts";
import { listsOf } from "./runtime-lists.ts";
import { signalTree } from "./runtime-tree.ts";
import type { Order, Reply, Settings } from "./runtime-worker.ts";
import type { Backend, Job, Process, Sandbox, Site } from "./sandbox.ts";

/** How commands reach the proxy, and what the library needs for that. */
interface Route {
  port: number;
  settings: Partial<Settings>;
  folders: string[];
}
type Listen = (server: Server, site: Site) => Promise<Route>;

/** All that the library is asked to run. The job comes through a pipe, once the sandbox stands. */
const ENTRY = "exec /usr/bin/env -i /bin/bash --norc -s <&3";
const OUTSIDE = { PATH: SYSTEM_PATH };

export function findRuntime(): Backend {
  const listen = process.platform === "darwin" ? onLoopback() : behindRelay();
  return { name: "sandbox-runtime", open: (site) => open(site, listen) };
}

/** The loopback is the owner's, so the proxy's port is the only one that commands may use. */
function onLoopback(): Listen {
  if (!findProgram("/usr/bin/sandbox-exec")) throw lacking("/usr/bin/sandbox-exec");
  return async (server) => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = server.address();
    if (!address || typeof address === "string") throw new Error("the proxy has no port");
    return { port: address.port, settings: { httpProxyPort: address.port }, folders: [] };
  };
}

/** Each command has a loopback of its own, on which the library relays port 3128 to a socket. */
function behindRelay(): Listen {
  const bwrapPath = bubblewrapProgram();
  const socat = findProgram(downloaded("socat")) ?? findProgram("socat");
  if (!bwrapPath || !socat) throw lacking(bwrapPath ? "socat" : "bubblewrap 0.10 or later");
  const socatPath = realpathSync(socat);
  return async (server, { support }) => {
    const socket = join(support, "proxy");
    await once(server.listen(socket), "listening");
    const programs = { bwrapPath, socatPath, ripgrepConfig: { command: rgPath } };
    // No socket outside the layout has a name inside, so the library's seccomp helper is not needed.
    const sockets = { httpSocketPath: socket, socksSocketPath: socket, allowAllUnixSockets: true };
    const folders = socat === downloaded("socat") ? [dirname(dirname(socatPath))] : [];
    return { port: 3128, settings: { ...programs, ...sockets }, folders };
  };
}

function lacking(program: string): Failure {
  return new Failure(
    "unavailable",
    `Commands need a sandbox, and this machine lacks ${program}.\nThe owner can run: interlock doctor`,
  );
}

async function open(site: Site, listen: Listen): Promise<Sandbox> {
  const server = createServer(site.onConnection);
  const route = await listen(server, site);
  let worker: ChildProcess | undefined;
  let jobs = 0;
  return {
    inside: {
      home: site.privateHome,
      tmp: site.privateTmp,
      support: site.support,
      proxy: `127.0.0.1:${route.port}`,
    },
    async start(job) {
      const lists = listsOf(site, { ...job.layout, system: [...job.layout.system, ...route.folders] });
      const settings = { command: ENTRY, binShell: "/bin/bash", needsNetworkRestriction: true, ...lists };
      const [id, own] = [jobs++, worker?.connected ? worker : (worker = startWorker(site))];
      return run(site, own, id, await wrap(own, id, { ...settings, ...route.settings }), job);
    },
    async expose() {
      throw new Failure(
        "unavailable",
        "This sandbox has no loopback for commands to share, so it has no port to open.\nRun the server yourself, outside the sandbox.",
      );
    },
    close() {
      server.close();
      if (worker?.connected) worker.disconnect();
    },
  };
}

/**
 * The library protects names of its own choice under its working folder, on Linux with placeholder
 * files. In the support folder that touches nothing, and the layout alone decides.
 */
function startWorker({ support }: Site): ChildProcess {
  const worker = spawn(process.execPath, [installed("dist/runtime-worker.js")], {
    cwd: support,
    env: OUTSIDE,
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  // A message that cannot be sent means that the worker has ended, which its exit reports.
  return worker.setMaxListeners(0).on("error", () => {});
}

async function wrap(worker: ChildProcess, id: number, settings: Settings): Promise<string> {
  worker.send({ kind: "wrap", id, settings } satisfies Order);
  let cause = "its worker has ended";
  for await (const [message] of on(worker, "message", { close: ["disconnect"] })) {
    const reply: Reply = message;
    if (reply.id !== id) continue;
    if ("line" in reply) return reply.line;
    cause = reply.error;
    break;
  }
  throw new Failure(
    "unavailable",
    `The sandbox could not be set up: ${cause}\nTry again. If it persists, the owner can run: interlock doctor`,
  );
}

async function run(
  { pipes }: Site,
  worker: ChildProcess,
  id: number,
  line: string,
  job: Job,
): Promise<Process> {
  const [child, output] = pipes.connect(([stdout, stderr]) =>
    spawn("/bin/bash", ["-c", `exec ${line}`], {
      cwd: "/",
      env: OUTSIDE,
      detached: true,
      stdio: ["ignore", stdout, job.apart ? stderr : stdout, "pipe"],
    }),
  );
  await once(child, "spawn");
  const [leader, pipe] = [child.pid, child.stdio[3]];
  if (leader === undefined || !(pipe instanceof Duplex)) throw new Error("the command has no process");
  const tree = { leader, mark: job.env["HTTP_PROXY"] };
  let [entered, stopped] = [false, false];
  function kill(signal: "SIGTERM" | "SIGKILL"): void {
    stopped = true;
    void signalTree(tree, signal);
  }
  // The job is sent only once the worker can end it, and does not outlast the worker.
  const unwatched = (): void => kill("SIGKILL");
  worker.once("disconnect", unwatched);
  worker.send({ kind: "started", id, tree } satisfies Order, (error) => pipe.end(error ? "" : scriptOf(job)));
  pipe.on("error", () => {}).on("data", () => (entered = true));

  async function end(): Promise<number | undefined> {
    await once(child, "close");
    await signalTree(tree, "SIGKILL");
    worker.off("disconnect", unwatched).send({ kind: "ended", id } satisfies Order);
    return entered || stopped ? (child.exitCode ?? 137) : undefined;
  }
  return { output, ended: end(), kill };
}

/** Arguments are public, so the variables are set by the shell itself. The braces make a cut-off script run nothing. */
function scriptOf({ command, cwd, env }: Job): string {
  const variables = Object.entries(env).map(([name, value]) => `export ${quoted(`${name}=${value}`)}`);
  const start = `echo >&3; exec /bin/bash -c -- ${quoted(command)} </dev/null 3>&-`;
  return ["{", `cd ${quoted(cwd)} || exit`, "unset OLDPWD", ...variables, start, "}\n"].join("\n");
}
