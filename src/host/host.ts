import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { VERSION } from "../base/installation.ts";
import { openLog } from "../base/log.ts";
import type { Places } from "../base/places.ts";
import { atSocket, onLines } from "../base/socket.ts";
import { openGate } from "../gate/gate.ts";
import { startUpkeep } from "../gate/upkeep.ts";
import { hello } from "../wire/api.ts";
import { serveApi } from "./api.ts";
import type { Door, Host } from "./methods.ts";
import { serveMcp } from "./mcp.ts";
import { notifyOfRequests } from "./notify.ts";

/** How long a stopping host waits to hand over the answers that it owes. */
const FAREWELL_MS = 5000;

/** Serves until it is told to stop. The caller holds the lock. */
export async function runHost(places: Places): Promise<void> {
  const log = openLog(places.log);
  const gate = openGate(places, log);
  const stopped = Promise.withResolvers<void>();
  const host: Host = { gate, startedAt: new Date().toISOString(), stop: stopped.resolve, owed: new Set() };
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => host.stop());
  process.on("unhandledRejection", (error) => log.error({ err: error }, "unhandled rejection"));
  process.on("uncaughtException", (error) => {
    log.fatal({ err: error }, "crashed");
    process.exit(1);
  });

  gate.audit.on("entry", ({ event, call, project, agent, tool, verdict, answer, code }) => {
    log[verdict === "allow" || code === "ok" ? "debug" : "info"](
      { call, project, agent, tool, verdict, answer, code },
      event,
    );
  });
  notifyOfRequests(gate);
  startUpkeep(gate);

  const server = createServer((socket) => {
    socket.on("error", () => {});
    serve(host, socket).catch((error: unknown) => {
      log.debug({ err: error }, "connection dropped");
      socket.destroy();
    });
  });
  rmSync(places.socket, { force: true });
  atSocket(places.socket, (address) => server.listen(address));
  await once(server, "listening");
  chmodSync(places.socket, 0o600);
  log.info({ version: VERSION }, "started");

  await stopped.promise;
  rmSync(places.socket, { force: true });
  await gate.close();
  await Promise.race([Promise.allSettled(host.owed), sleep(FAREWELL_MS)]);
  await sleep(20);
  gate.audit.flush();
  log.info("stopped");
}

async function serve(host: Host, socket: Socket): Promise<void> {
  let door: Door | undefined;
  try {
    await onLines(socket, (line) => {
      if (door) return door.receive(line);
      const opening = hello.parse(JSON.parse(line));
      if (opening.sshAgent) host.gate.presence.sshAgent = opening.sshAgent;
      door = opening.door === "api" ? serveApi(host, socket) : serveMcp(host, socket, opening);
    });
  } finally {
    door?.close();
  }
}
