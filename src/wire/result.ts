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
  truncated?: boolean;
  image?: { mimeType: string; base64: string };
}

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
