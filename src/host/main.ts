// The host's entry. It settles who is the one host before loading anything heavy.
import { chmodSync, closeSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ANOTHER_HOST, findPlaces } from "../base/places.ts";
import { messageOf } from "../wire/result.ts";

const SQLITE_BUSY = 5;
const O_CLOEXEC = 0o200_0000;

const places = findPlaces();
try {
  closeInherited();
  process.umask(0o022);
  for (const folder of [places.state, dirname(places.socket)]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    chmodSync(folder, 0o700);
  }
  const lock = takeLock(join(dirname(places.socket), "host.lock"));
  const { runHost } = await import("./host.ts");
  await runHost(places);
  lock.close();
  process.exit(0);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}

/** An open write transaction is a lock that the kernel releases when the process ends, however it ends. */
function takeLock(file: string): DatabaseSync {
  const database = new DatabaseSync(file);
  try {
    database.exec("PRAGMA journal_mode=OFF; BEGIN IMMEDIATE");
  } catch (error) {
    if (error instanceof Error && "errcode" in error && error.errcode === SQLITE_BUSY)
      process.exit(ANOTHER_HOST);
    throw error;
  }
  return database;
}

/** A descriptor left open by the shell that started the host would reach every sandbox. */
function closeInherited(): void {
  if (process.platform !== "linux") return;
  for (const fd of readdirSync("/proc/self/fd").map(Number)) {
    try {
      const flags = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"))?.[1] ?? "";
      if (fd > 2 && (Number.parseInt(flags, 8) & O_CLOEXEC) === 0) closeSync(fd);
    } catch {
      // It was the descriptor of the listing itself.
    }
  }
}
