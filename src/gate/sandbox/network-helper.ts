// A small program that runs inside a project's network namespace, because only there can its sockets be made.
import { spawnSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, Server } from "node:net";
import { SYSTEM_PATH } from "../../base/places.ts";
import { splice } from "../../base/splice.ts";
import { errnoOf, messageOf } from "../../wire/result.ts";
import type { Endpoint } from "./sandbox.ts";

const [job, argument = ""] = process.argv.slice(2);

process.on("disconnect", () => process.exit());

if (job === "listen") {
  const endpoints: Endpoint[] = JSON.parse(argument);
  for (const endpoint of endpoints) await handOver(endpoint);
} else
  process.on("message", (_, listener) => listener instanceof Server && relay(listener, Number(argument)));

/** One message for each: this process's id and the server, or why there is none. */
async function handOver({ address, port, udp }: Endpoint): Promise<void> {
  try {
    if (!/^(127\.|0\.0\.0\.0$|::1$)/.test(address)) claim(address);
    const server = udp ? createSocket("udp4").bind(port, address) : createServer().listen(port, address);
    await once(server, "listening");
    await new Promise((sent) => process.send?.(process.pid, server, sent));
    server.close();
  } catch (error) {
    await new Promise((sent) => process.send?.(errnoOf(error) ?? messageOf(error), sent));
  }
}

/** Makes another machine's address one of this loopback's. */
function claim(address: string): void {
  const args = ["address", "replace", address, "dev", "lo", ...(address.includes(":") ? ["nodad"] : [])];
  if (spawnSync("ip", args, { env: { PATH: SYSTEM_PATH } }).error)
    throw new Error("an address needs the program ip (iproute2); a name does not");
}

function relay(listener: Server, port: number): void {
  // Dev servers listen on either loopback address.
  const loopbacks = [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ];
  listener.on("connection", (outside) => {
    splice(
      outside,
      connect({ host: "localhost", port, lookup: (_host, _options, found) => found(null, loopbacks) }),
    );
  });
  process.send?.("ready");
}
