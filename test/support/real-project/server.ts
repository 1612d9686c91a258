// A server program on loopback.
import { spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const START_MS = 40_000;

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = server.address();
  await once(server.close(), "close");
  if (typeof address !== "object" || !address) throw new Error("No port is free.");
  return address.port;
}

/** Returns once its log shows `ready`. It is killed with `cleanUp`. */
export async function startServer(
  cleanUp: DisposableStack,
  [program, ...args]: [string, ...string[]],
  { log, ready, ...options }: SpawnOptions & { log: string; ready: string },
): Promise<void> {
  const output = fs.openSync(log, "w");
  const child = spawn(program, args, { ...options, stdio: ["ignore", output, output] });
  fs.closeSync(output);
  cleanUp.defer(() => void child.kill("SIGKILL"));
  await once(child, "spawn");
  const deadline = Date.now() + START_MS;
  while (!fs.readFileSync(log, "utf8").includes(ready)) {
    if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline)
      throw new Error(`${program} did not start:\n${fs.readFileSync(log, "utf8")}`);
    await sleep(25);
  }
}
