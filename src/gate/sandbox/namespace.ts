// The network of one project's commands: a loopback of their own, with the host's proxy listening on it.
import { type ChildProcess, spawn } from "node:child_process";
import { Socket as UdpSocket } from "node:dgram";
import { on, once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer, Server, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { installed } from "../../base/installation.ts";
import { Failure } from "../../wire/result.ts";
import type { Endpoint, Loopback } from "./sandbox.ts";

export const PROXY_PORT = 61_080;
export const NAME_SERVER = "127.60.0.53";
export const WEB_PORTS = [80, 443];
const STANDING: Endpoint[] = [
  { address: "127.0.0.1", port: PROXY_PORT },
  { address: NAME_SERVER, port: 53, udp: true },
  ...WEB_PORTS.map((port) => ({ address: "0.0.0.0", port })),
];

export interface Namespace {
  /** The start of a command line that runs the rest inside. */
  enter: [string, ...string[]];
  expose: (port: number, hostPort: number) => Promise<() => void>;
  loopback: Loopback;
  close: () => void;
}

export async function openNamespace(
  bwrap: string,
  nsenter: string,
  onConnection: (socket: Socket) => void,
): Promise<Namespace> {
  // A helper that enters as this namespace's root can take any port and address in it. Commands are never that root.
  const unshare = "--unshare-user --uid 0 --gid 0 --cap-add CAP_NET_BIND_SERVICE --unshare-net".split(" ");
  const line: Namespace["enter"] = [bwrap, ...unshare, "--die-with-parent", "--dev-bind", "/", "/"];
  const helper = startHelper(line, ["listen", JSON.stringify(STANDING)]);
  const messages = await messagesFrom(helper, STANDING.length);
  const [pid, [listener, names, ...others]] = [messages[0]?.[0], messages.map(([, handle]) => handle)];
  const web = others.filter((handle) => handle instanceof Server);
  if (!(listener instanceof Server && names instanceof UdpSocket) || web.length < WEB_PORTS.length) {
    helper.disconnect();
    throw cannotStart(`its ports could not be opened (${messages.map(([said]) => String(said)).join()})`);
  }
  // These descriptors keep the namespaces alive, so the helper is not needed any more.
  const fds = ["user", "net"].map((kind) => openSync(`/proc/${String(pid)}/ns/${kind}`, "r"));
  helper.disconnect();
  listener.on("connection", onConnection);
  const handles = [listener, names, ...web];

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
        await messagesFrom(relay, 1);
        return () => relay.kill();
      } finally {
        server.close();
      }
    },
    loopback: {
      web,
      names,
      async listen(endpoints) {
        const opener = startHelper(enter, ["listen", JSON.stringify(endpoints)]);
        const outcomes = await messagesFrom(opener, endpoints.length);
        opener.disconnect();
        return outcomes.map(([why, server]) => (server instanceof Server ? server : String(why)));
      },
    },
    close() {
      for (const handle of handles.splice(0)) handle.close();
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

/** Each is a message and the handle that came with it. */
async function messagesFrom(helper: ChildProcess, count: number): Promise<unknown[][]> {
  const complaint = helper.stderr ? text(helper.stderr) : "";
  const messages: unknown[][] = [];
  for await (const message of on(helper, "message", { close: ["close"] }))
    if (messages.push(message) === count) return messages;
  throw cannotStart((await complaint).trim());
}

function cannotStart(cause: string): Failure {
  return new Failure(
    "unavailable",
    `The sandbox cannot start on this machine: ${cause}\nThe owner can run: interlock doctor`,
  );
}
