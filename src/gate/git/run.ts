// Git that the host itself runs. It only reads, and starts nothing that a repository configures.
import { execFile, spawnSync } from "node:child_process";
import { SYSTEM_PATH } from "../../base/places.ts";
import { tried } from "../../wire/result.ts";
import { nameFromBytes } from "../files/names.ts";

const INERT = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "log.showSignature=false",
  "protocol.allow=never",
];
const GIT_MS = 20_000;
const OUTPUT_BYTES = 256 << 20;
const CONFIG_BYTES = 1 << 20;

/** Replace refs, grafts and the commit-graph each tell another history than the objects do. */
const AS_STORED = {
  settings: ["core.useReplaceRefs=false", "core.commitGraph=false"],
  env: { GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null", GIT_REF_PARANOIA: "1" },
};

interface Launch {
  cwd: string;
  env: NodeJS.ProcessEnv;
  settings?: string[];
  input?: Buffer | string;
  maxBuffer?: number;
}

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
  const output = await start(args, { cwd, env: environment(home) });
  const fields = output?.toString("latin1").split("\0").filter(Boolean);
  return tried(() => fields?.map((field) => nameFromBytes(Buffer.from(field, "latin1"))));
}

/** The same, for output that comes in lines. */
export async function gitLines(cwd: string, home: string, args: string[]): Promise<string[] | undefined> {
  return (await git(cwd, home, args))?.flatMap((text) => text.split("\n")).filter(Boolean);
}

/** Git's output as it is, about the history as it is stored. Refs to missing objects are not passed over. */
export function gitBytes(
  cwd: string,
  home: string,
  args: string[],
  lines: string[] = [],
): Promise<Buffer | undefined> {
  const env = { ...environment(home), ...AS_STORED.env };
  const input = lines.map((line) => `${line}\n`).join("");
  return start(args, { cwd, env, settings: AS_STORED.settings, input });
}

/** Git's output as text, for a caller that cannot wait. Empty if git is absent. */
export function gitSync(cwd: string, home: string, args: string[]): string {
  const options = { cwd, env: environment(home), encoding: "utf8", timeout: GIT_MS } as const;
  return spawnSync("git", inertly(args), options).stdout ?? "";
}

/** Git's own reading of a config file and of no other, as Latin-1. Nothing if git refuses it. */
export async function listConfig(input: Buffer): Promise<string | undefined> {
  const args = ["config", "--file", "-", "--no-includes", "--list", "-z"];
  const output = await start(args, { cwd: "/", env: { PATH: SYSTEM_PATH }, input, maxBuffer: CONFIG_BYTES });
  return output?.toString("latin1");
}

async function start(args: string[], launch: Launch): Promise<Buffer | undefined> {
  const { cwd, env, settings, input, maxBuffer = OUTPUT_BYTES } = launch;
  const argv = inertly(args, settings);
  const options = { cwd, env, encoding: "buffer", timeout: GIT_MS, maxBuffer } as const;
  return new Promise((resolve) => {
    const child = tried(() =>
      execFile("git", argv, options, (error, stdout) => resolve(error ? undefined : stdout)),
    );
    if (child) child.stdin?.on("error", () => {}).end(input);
    else resolve(undefined);
  });
}

function inertly(args: string[], settings: string[] = []): string[] {
  if (!isInert(args)) throw new Error(`git ${args.join(" ")} could start a program, so it needs the sandbox`);
  return [...[...INERT, ...settings].flatMap((each) => ["-c", each]), ...args];
}

function isInert(args: string[]): boolean {
  const end = args.findIndex((word) => word === "--" || word === "--end-of-options");
  const [command = "", ...options] = args
    .slice(0, end < 0 ? undefined : end)
    .filter((word) => !/^--(git-dir|work-tree)=/.test(word));
  if (command === "remote") return options.join() === "get-url";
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
