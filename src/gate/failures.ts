import { type Code, errnoOf, Failure, type Result } from "../wire/result.ts";
import type { Gate } from "./gate.ts";

const DISK_FULL: [Code, string] = [
  "unavailable",
  "The disk is full.\nTell the owner, and try again once there is room.",
];
const FORBIDDEN: [Code, string] = [
  "not_authorized",
  "The file system's own permissions forbid it.\nCheck the mode and owner of the file and its folder.",
];

const SYSTEM_ERRORS: Record<string, [Code, string] | undefined> = {
  ENOENT: ["not_found", "A file or folder went away during the call.\nLook again with list."],
  ELOOP: ["conflict", "The path became a symbolic link during the call.\nTry again."],
  ENOTDIR: ["conflict", "Part of the path is not a folder.\nLook again with list."],
  EISDIR: ["conflict", "A folder is in the way.\nChoose another path."],
  ENAMETOOLONG: ["invalid_input", "A name is too long for the file system.\nUse a shorter one."],
  EROFS: ["not_authorized", "The file system is read-only.\nTell the owner."],
  EACCES: FORBIDDEN,
  EPERM: FORBIDDEN,
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  EFBIG: DISK_FULL,
};

/** Any error as a `Failure`. One that nobody expected is logged. */
export function failureOf(gate: Pick<Gate, "log">, error: unknown): Failure {
  if (error instanceof Failure) return error;
  const known = SYSTEM_ERRORS[errnoOf(error) ?? ""];
  if (known) return new Failure(...known);
  gate.log.error({ err: error }, "unexpected error");
  if (errnoOf(error) === "ERR_SQLITE_ERROR") {
    return new Failure(
      "unavailable",
      `The host could not write its records (${String(error)}).\nThe owner can run: interlock doctor`,
    );
  }
  return new Failure(
    "unavailable",
    `Interlock met an error of its own (${errnoOf(error) ?? String(error)}).\nThe owner can run: interlock doctor`,
  );
}

/** The result of a call that failed before its effect, or whose effect was taken back. */
export function failed(gate: Gate, error: unknown): Result {
  const { code, message } = failureOf(gate, error);
  return { code, text: code === "outcome_unknown" ? message : `${message}\nNothing was changed.` };
}
