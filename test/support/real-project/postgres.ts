// A real PostgreSQL that listens only on loopback, and wants a password.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../../scripts/programs.js";
import { freePort, startServer } from "./server.ts";

const NOBODY = { uid: 65_534, gid: 65_534 };

export const ACCOUNT = { user: "shop", password: "local-only", database: "postgres" };

export interface Database {
  port: number;
  url: string;
  /** The rows, as psql prints them. */
  query(sql: string): string[];
}

export async function startPostgres(cleanUp: DisposableStack): Promise<Database> {
  // PostgreSQL refuses to run as root, so root runs it as `nobody`, in a folder of that user's.
  const asRoot = process.getuid?.() === 0;
  const folder = fs.mkdtempSync(join(tmpdir(), "interlock-postgres-"));
  cleanUp.defer(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  if (asRoot) fs.chownSync(folder, NOBODY.uid, NOBODY.gid);
  const bin = dirname(fs.realpathSync(findProgram("initdb")));
  const options = { cwd: folder, env: { PGDATA: join(folder, "data"), TZ: "UTC0" }, ...(asRoot && NOBODY) };

  const { user, password, database } = ACCOUNT;
  fs.writeFileSync(join(folder, "password"), password);
  if (asRoot) fs.chownSync(join(folder, "password"), NOBODY.uid, NOBODY.gid);
  const account = ["--username", user, "--pwfile", "password", "--auth", "scram-sha-256"];
  await promisify(execFile)(join(bin, "initdb"), [...account, "--no-sync", "--encoding", "UTF8"], options);

  const port = await freePort();
  await startServer(cleanUp, [join(bin, "postgres"), "-h", "127.0.0.1", "-p", String(port), "-k", "", "-F"], {
    ...options,
    log: join(folder, "log"),
    ready: "ready to accept connections",
  });
  // Killed, it would leave its shared memory behind.
  cleanUp.defer(() => void spawnSync(join(bin, "pg_ctl"), ["stop", "--mode", "immediate"], options));

  const url = `postgres://${user}:${password}@localhost:${port}/${database}`;
  const query = (sql: string): string[] =>
    execFileSync(join(bin, "psql"), ["-XAt", "-c", sql, url], { env: {}, encoding: "utf8" })
      .split("\n")
      .filter(Boolean);
  return { port, url, query };
}
