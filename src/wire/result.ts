/** How a call ended. A command that ran is `ok`, whatever its exit code. */
export type Code =
  | "ok"
  | "pending"
  | "not_authorized"
  | "user_denied"
  | "expired"
  | "drifted"
  | "conflict"
  | "invalid_input"
  | "not_found"
  | "too_large"
  | "timed_out"
  | "outcome_unknown"
  | "unavailable";

export interface Result {
  code: Code;
  /** For the model. A failure says what happened, whether anything changed, and what to do next. */
  text: string;
  id?: string;
  exitCode?: number;
  /** What `undo` takes, if the call changed files. */
  change?: string;
  truncated?: boolean;
  image?: { mimeType: string; base64: string };
}

/** The `_meta` entry under which a sender names an MCP call, so that sending it again cannot repeat it. */
export const CALL_KEY = "interlock/key";

/** An error that is fit to show: its cause on the first line, and the next step after it. */
export class Failure extends Error {
  readonly code: Code;

  constructor(code: Code, message: string) {
    super(message);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Interlock's own remarks follow what a file or a command said, each in brackets on its own line. */
export function withNotes(output: string, notes: readonly string[]): string {
  const separator = notes.length === 0 || output === "" || output.endsWith("\n") ? "" : "\n";
  return output + separator + notes.map((note) => `[${note}]`).join("\n");
}

/** For work whose failure only means that there is nothing to have. */
export function tried<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
