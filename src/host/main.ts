// The host's entry. It settles who is the one host before loading anything heavy.
import { chmodSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ANOTHER_HOST, findPlaces } from "../base/places.ts";
import { messageOf } from "../wire/result.ts";

const SQLITE_BUSY = 5;

const places = findPlaces();
try {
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
