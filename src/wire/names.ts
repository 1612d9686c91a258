/** The name of a project or an agent. */
export const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u;
export const NAME_RULE = "a name is up to 64 letters, digits, dots and dashes";

export const GRANTS = ["read", "write", "terminal", "commit", "publish"] as const;
export const EFFECTS = ["allow", "ask", "deny"] as const;
