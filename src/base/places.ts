import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** Where Interlock keeps its files. */
export interface Places {
  home: string;
  config: string;
  state: string;
  policy: string;
  database: string;
  log: string;
  socket: string;
  /** What lasts only as long as the host does. */
  scratch: string;
  worktrees: string;
  vaultKey: string;
  /** Whether everything is to stay in one folder, and so nothing goes in the keychain. */
  contained: boolean;
}

/** The only variables that choose those places, and so the only ones that a host inherits. */
const PLACE_VARIABLES = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"] as const;

/** A host is found by its state folder: XDG_RUNTIME_DIR is missing in cron and in most MCP clients. */
export function findPlaces(env: NodeJS.ProcessEnv = process.env): Places {
  const chosen = placeVariables(env);
  const home = chosen["HOME"] ?? "";
  const all = chosen["INTERLOCK_HOME"];
  const config = all ?? join(chosen["XDG_CONFIG_HOME"] ?? join(home, ".config"), "interlock");
  const state = all ?? join(chosen["XDG_STATE_HOME"] ?? join(home, ".local", "state"), "interlock");
  const data = all ?? join(chosen["XDG_DATA_HOME"] ?? join(home, ".local", "share"), "interlock");
  return {
    home,
    config,
    state,
    policy: join(config, "policy.yaml"),
    database: join(state, "host.db"),
    log: join(state, "host.log"),
    socket: join(state, "run", "host.sock"),
    scratch: join(state, "run", "scratch"),
    worktrees: join(data, "worktrees"),
    vaultKey: join(state, "vault.key"),
    contained: all !== undefined,
  };
}

/** The variables that make another process find the same places. */
export function placeVariables(env: NodeJS.ProcessEnv = process.env): Record<string, string> {
  const chosen: Record<string, string> = { HOME: env["HOME"] || homedir() };
  if (env["INTERLOCK_HOME"]) chosen["INTERLOCK_HOME"] = resolve(env["INTERLOCK_HOME"]);
  for (const name of PLACE_VARIABLES) {
    const value = env[name];
    if (value && isAbsolute(value)) chosen[name] = value;
  }
  return chosen;
}

/** The host's PATH. Only the system's owner can write to these folders. */
export const SYSTEM_PATH =
  "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/opt/homebrew/bin:/run/current-system/sw/bin";

/** The desktop's bus, on Linux. The host has none of the variables that name it. */
export const SESSION_BUS = `/run/user/${process.getuid?.()}/bus`;

/** The exit code of a host that finds another one holding these places. */
export const ANOTHER_HOST = 75;
