// The network of one project's commands: a loopback of their own, with the host's proxy listening on it.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer, Server, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { installed } from "../../base/installation.ts";
import { Failure } from "../../wire/result.ts";

export const PROXY_PORT = 61_080;

export interface Namespace {
  /** The start of a command line that runs the rest inside. */
  enter: [string, ...string[]];
  expose: (port: number, hostPort: number) => Promise<() => void>;
  close: () => void;
}

export async function openNamespace(
  bwrap: string,
  nsenter: string,
  onConnection: (socket: Socket) => void,
): Promise<Namespace> {
  const unshare = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];
  const helper = startHelper([bwrap, ...unshare], ["listen", String(PROXY_PORT)]);
  const [pid, listener] = await firstMessage(helper);
  if (!(listener instanceof Server)) throw new Error("the network helper sent no listener");
  // These descriptors keep the namespaces alive, so the helper is not needed any more.
  const fds = ["user", "net"].map((kind) => openSync(`/proc/${String(pid)}/ns/${kind}`, "r"));
  helper.disconnect();
  listener.on("connection", onConnection);

  const [user, net] = fds.map((fd) => `/proc/${process.pid}/fd/${fd}`);
  const enter: Namespace["enter"] = [nsenter, `--user=${user}`, `--net=${net}`, "--preserve-credentials"];
  return {
    enter,
    async expose(port, hostPort) {
      const server = createServer().listen(hostPort, "127.0.0.1");
      await once(server, "listening");
      try {
        const relay = startHelper(enter, ["relay", String(port)]);
        relay.send("listener", server);
        await firstMessage(relay);
        return () => relay.kill();
      } finally {
        server.close();
      }
    },
    close() {
      listener.close();
      for (const fd of fds.splice(0)) closeSync(fd);
    },
  };
}

function startHelper([program, ...prefix]: Namespace["enter"], args: string[]): ChildProcess {
  return spawn(program, [...prefix, process.execPath, installed("dist/network-helper.js"), ...args], {
    env: {},
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
}

function firstMessage(helper: ChildProcess): Promise<unknown[]> {
  const failed = async (): Promise<never> => {
    const cause = helper.stderr ? (await text(helper.stderr)).trim() : "";
    throw new Failure(
      "unavailable",
      `The sandbox cannot start on this machine: ${cause}\nThe owner can run: interlock doctor`,
    );
  };
  return Promise.race([once(helper, "message"), failed()]);
}
