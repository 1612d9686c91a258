import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Database } from "../base/database.ts";
import type { Log } from "../base/log.ts";
import type { Places } from "../base/places.ts";
import { systemKeychain } from "../base/vault-keys.ts";
import type { RequestView } from "../wire/api.ts";
import { Recorder } from "./changes/recorder.ts";
import { Commands } from "./commands/commands.ts";
import { Ports } from "./commands/ports.ts";
import { Watching } from "./files/watching.ts";
import { Proxy } from "./network/proxy.ts";
import { type Internet, realInternet } from "./network/route.ts";
import { PolicyFile } from "./policy/file.ts";
import { Presence } from "./presence.ts";
import { Projects } from "./projects.ts";
import { Audit } from "./record/audit.ts";
import { Calls } from "./record/calls.ts";
import { Secrets } from "./record/secrets.ts";
import { MIGRATIONS } from "./record/tables.ts";
import type { Authority } from "./registries/authority.ts";
import { findBackend, remembered } from "./sandbox/backend.ts";
import { closeInherited } from "./sandbox/descriptors.ts";
import type { Backend } from "./sandbox/sandbox.ts";

/** Whoever is following a call as it happens. */
export interface Audience {
  /** Wants standard output and error told apart. */
  apart?: boolean;
  /** The chunk is only lent. Returning a promise holds the command back until it settles. */
  output?(stream: "stdout" | "stderr", chunk: Buffer): Promise<void> | undefined;
  asked?(request: RequestView): void;
  notes?(notes: string[]): void;
  /** What the call is waiting for, before it starts. */
  progress?(text: string): void;
}

export interface Gate {
  places: Places;
  log: Log;
  database: Database;
  policy: PolicyFile;
  projects: Projects;
  presence: Presence;
  audit: Audit;
  calls: Calls;
  secrets: Secrets;
  recorder: Recorder;
  commands: Commands;
  ports: Ports;
  proxy: Proxy;
  internet: Internet;
  /** Made when a registry first needs it. */
  authority(): Promise<Authority>;
  /** Throws, and says how to get one, while there is no sandbox. */
  backend: () => Backend;
  audience: Map<string, Audience>;
  /** Fires when the host starts to stop. Nothing new starts after it. */
  closing: AbortSignal;
  close(): Promise<void>;
}

export interface Surroundings {
  internet?: Internet;
  backend?: () => Backend;
}

export function openGate(
  places: Places,
  log: Log,
  { internet = realInternet, backend = findBackend }: Surroundings = {},
): Gate {
  closeInherited();
  rmSync(places.scratch, { recursive: true, force: true });
  mkdirSync(places.scratch, { recursive: true, mode: 0o700 });
  const database = new Database(places.database, MIGRATIONS);
  const policy = new PolicyFile(places.policy);
  const audit = new Audit(database, join(places.state, "audit.anchor"), () => policy.secrets());
  const calls = new Calls(database, audit);
  const commands = new Commands(places, calls);
  const ports = new Ports();
  const proxy = new Proxy();
  const watching = new Watching(join(places.scratch, "barrier"));
  const presence = new Presence();
  const projects = new Projects(policy, places, presence, watching, (socket) => proxy.accept(socket));
  const closing = new AbortController();
  let authority: Promise<Authority> | undefined;

  return {
    places,
    log,
    database,
    policy,
    projects,
    presence,
    audit,
    calls,
    secrets: new Secrets(database, {
      file: places.vaultKey,
      keychain: places.contained ? undefined : systemKeychain,
    }),
    recorder: new Recorder(database),
    commands,
    ports,
    proxy,
    internet,
    authority: () =>
      (authority ??= import("./registries/authority.ts").then(({ createAuthority }) => createAuthority())),
    backend: remembered(backend),
    audience: new Map(),
    closing: closing.signal,
    async close() {
      closing.abort();
      await commands.stopAll("the host was stopped");
      ports.closeAll();
      await projects.close();
      watching.close();
    },
  };
}
