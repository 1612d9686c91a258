// Git that the host itself runs. It only reads, and starts nothing that a repository configures.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { SYSTEM_PATH } from "../base/places.ts";
import { findProgram } from "../base/programs.ts";
import { nameFromBytes } from "./files/names.ts";

const INERT = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "log.showSignature=false",
  "protocol.allow=never",
];
const GIT_MS = 20_000;

/** Git's output, split at NUL bytes. Nothing if git is absent or fails, as it does outside a repository. */
export async function git(cwd: string, home: string, args: string[]): Promise<string[] | undefined> {
  const program = findProgram("git");
  if (!program) return undefined;
  const env = {
    PATH: SYSTEM_PATH,
    HOME: home,
    XDG_CONFIG_HOME: process.env["XDG_CONFIG_HOME"],
    GIT_ALLOW_PROTOCOL: "none",
    GIT_NO_LAZY_FETCH: "1",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_LITERAL_PATHSPECS: "1",
  };
  const options = { cwd, env, encoding: "latin1", timeout: GIT_MS, maxBuffer: 256 << 20 } as const;
  try {
    const { stdout } = await promisify(execFile)(
      program,
      [...INERT.flatMap((each) => ["-c", each]), ...args],
      options,
    );
    return stdout
      .split("\0")
      .filter(Boolean)
      .map((field) => nameFromBytes(Buffer.from(field, "latin1")));
  } catch {
    return undefined;
  }
}
