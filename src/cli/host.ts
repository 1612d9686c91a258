// Reaches the host, and starts one if there is none.
import { once } from "node:events";
import { connect, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { installed } from "../base/installation.ts";
import { LIMITS } from "../base/limits.ts";
import { ANOTHER_HOST, findPlaces, placeVariables, SYSTEM_PATH } from "../base/places.ts";
import { atSocket, linesOf } from "../base/socket.ts";
import type { Hello } from "../wire/api.ts";
import { type Call, client } from "../wire/client.ts";
import { errnoOf, Failure } from "../wire/result.ts";

const POLL_MS = 10;
const RESTART_MS = 500;

/** Runs `use` with the host's API. */
export async function withHost<T>(use: (call: Call) => Promise<T>, env = process.env): Promise<T> {
  return withApi(await reachHost(env), use);
}

export async function withApi<T>(socket: Socket, use: (call: Call) => Promise<T>): Promise<T> {
  const send = (line: string): void => void socket.write(`${line}\n`);
  send(JSON.stringify({ door: "api", sshAgent: process.env["SSH_AUTH_SOCK"] } satisfies Hello));
  try {
    return await use(client({ send, lines: linesOf(socket) }));
  } finally {
    socket.destroy();
  }
}

/** A connection to a host that is running already. */
export async function runningHost(env = process.env): Promise<Socket | undefined> {
  const { socket: path } = findPlaces(env);
  try {
    const socket = atSocket(path, (address) => connect(address));
    await once(socket, "connect");
    return socket.on("error", () => {});
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED", "EAGAIN", "ECONNRESET"].includes(errnoOf(error) ?? "")) return undefined;
    throw new Failure(
      "unavailable",
      `The host's socket cannot be opened (${errnoOf(error)}): ${path}\nCheck that you own its folder.`,
    );
  }
}

export async function reachHost(env = process.env): Promise<Socket> {
  let socket = await runningHost(env);
  if (socket) return socket;
  let attempt = await startHost(env);
  for (const deadline = Date.now() + LIMITS.hostStartMs; Date.now() < deadline; await sleep(POLL_MS)) {
    socket = await runningHost(env);
    if (socket) return socket;
    if (attempt.complaint !== undefined) {
      throw new Failure(
        "unavailable",
        `The host could not start: ${attempt.complaint}\nIts log is ${findPlaces(env).log}`,
      );
    }
    // Another host held the lock. If that one was on its way out, it takes a second try.
    if (attempt.yieldedAt !== undefined && Date.now() - attempt.yieldedAt > RESTART_MS)
      attempt = await startHost(env);
  }
  throw new Failure(
    "unavailable",
    `The host did not answer in ${LIMITS.hostStartMs / 1000} s.\nSee ${findPlaces(env).log}`,
  );
}

interface Attempt {
  complaint?: string;
  yieldedAt?: number;
}

/** The host gets nothing of this shell but the variables that say where its files are. */
async function startHost(env: NodeJS.ProcessEnv): Promise<Attempt> {
  const { spawn } = await import("node:child_process");
  const { ensureNode } = await import("../../bin/runtime.js");
  const host = spawn(ensureNode(), ["--no-warnings", "--optimize-for-size", installed("dist/host.js")], {
    cwd: "/",
    // One malloc arena and a frugal heap save 30 MB, and a smaller process forks faster.
    env: { ...placeVariables(env), PATH: SYSTEM_PATH, MALLOC_ARENA_MAX: "1" },
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const attempt: Attempt = {};
  let said = "";
  host.stderr.on("data", (chunk) => (said += String(chunk)));
  host.on("error", (error) => (attempt.complaint = error.message));
  host.on("close", (code, signal) => {
    if (code === ANOTHER_HOST || code === 0) attempt.yieldedAt = Date.now();
    else attempt.complaint = said.trim() || `it ended with ${signal ?? code}`;
  });
  host.unref();
  if (host.stderr instanceof Socket) host.stderr.unref();
  return attempt;
}
