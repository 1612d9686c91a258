/** The name of a project or an agent. */
export const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u;
export const NAME_RULE = "a name is up to 64 letters, digits, dots and dashes";

/** The agent name of what the owner has the host do. No connection can take it, as it is not a valid name. */
export const OWNER = "(owner)";

/** A worktree is named PROJECT/NAME wherever a project can be named. This is the PROJECT of either. */
export function projectOf(name: string): string {
  return name.replace(/\/.*/s, "");
}

/** Whether `name` is `whole`, or one of its worktrees. */
export function belongsTo(whole: string, name: string): boolean {
  return name === whole || projectOf(name) === whole;
}

export const GRANTS = ["read", "write", "terminal", "commit", "publish"] as const;
export const EFFECTS = ["allow", "ask", "deny"] as const;

/** The settings for commands outside the sandbox, each from its strictest value. */
export const SECURITIES = ["deny", "allowlist", "full"] as const;
export const ASKING = ["always", "on-miss", "off"] as const;
export const FALLBACKS = ["deny", "wait", "allowlist", "full"] as const;

/** What is told of a command outside the sandbox. */
export const COMMAND_EVENTS = ["running", "finished", "denied"] as const;

/** The parts of what `project add` proposes, in the order that they are shown. */
export const TOPICS = [
  "commit",
  "signing",
  "remotes",
  "terminal",
  "services",
  "env",
  "registries",
  "worktrees",
  "profile",
] as const;
export const PACKAGE_TOOLS = ["npm", "yarn", "pip", "uv", "cargo"] as const;
export const PROFILE_FILE = ".interlock/profile.yaml";
