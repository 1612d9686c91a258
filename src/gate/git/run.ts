// Git that the host itself runs. It only reads, and starts nothing that a repository configures.
import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { SYSTEM_PATH } from "../../base/places.ts";
import { nameFromBytes } from "../files/names.ts";

const INERT = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "log.showSignature=false",
  "protocol.allow=never",
];
const GIT_MS = 20_000;

/**
 * No setting turns off filters and drivers, whose names a repository chooses. So whatever compares a file's
 * content (status, diff), writes one (checkout, merge) or moves a ref belongs in the sandbox.
 */
const READERS = new Set(
  [
    ["cat-file", "check-attr", "check-ignore", "check-ref-format", "config", "for-each-ref", "log"],
    ["ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "show-ref", "symbolic-ref"],
  ].flat(),
);
const READS_CONTENT = /^(-[mp]|--(modified|patch|filters|textconv|ext-diff|show-signature|remerge-diff))$/;

/** Git's output, split at NUL bytes. Nothing if git is absent or fails, as it does outside a repository. */
export async function git(cwd: string, home: string, args: string[]): Promise<string[] | undefined> {
  if (!isInert(args)) throw new Error(`git ${args.join(" ")} could start a program, so it needs the sandbox`);
  const options = {
    cwd,
    env: environment(home),
    encoding: "latin1",
    timeout: GIT_MS,
    maxBuffer: 256 << 20,
  } as const;
  try {
    const { stdout } = await promisify(execFile)(
      "git",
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

/** The same, for output that comes in lines. */
export async function gitLines(cwd: string, home: string, args: string[]): Promise<string[] | undefined> {
  return (await git(cwd, home, args))?.flatMap((text) => text.split("\n")).filter(Boolean);
}

/** A setting that holds a path, as git would use it. Reading config starts nothing. */
export function gitSetting(cwd: string, home: string, key: string): string | undefined {
  const options = { cwd, env: environment(home), encoding: "utf8", timeout: GIT_MS } as const;
  return spawnSync("git", ["config", "-z", "--type=path", "--get", key], options).stdout?.split("\0")[0];
}

function isInert(args: string[]): boolean {
  const end = args.findIndex((word) => word === "--" || word === "--end-of-options");
  const [command = "", ...options] = args
    .slice(0, end < 0 ? undefined : end)
    .filter((word) => !/^--(git-dir|work-tree)=/.test(word));
  if (command === "hash-object") return options.join() === "--no-filters";
  return READERS.has(command) && !options.some((word) => READS_CONTENT.test(word));
}

function environment(home: string): NodeJS.ProcessEnv {
  return {
    PATH: SYSTEM_PATH,
    HOME: home,
    XDG_CONFIG_HOME: process.env["XDG_CONFIG_HOME"],
    GIT_ALLOW_PROTOCOL: "none",
    GIT_NO_LAZY_FETCH: "1",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_LITERAL_PATHSPECS: "1",
  };
}
