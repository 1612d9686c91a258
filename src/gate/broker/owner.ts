// Runs the programs that hold the owner's keys: on the machine itself, and outside any repository.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, normalize } from "node:path";
import { text } from "node:stream/consumers";
import { SYSTEM_PATH } from "../../base/places.ts";
import { maskSecrets } from "../../base/secrets.ts";
import type { Project } from "../../policy/schema.ts";
import { Failure, messageOf, tried } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { MACHINE_VARIABLES, upstreamVariables } from "../outside/environment.ts";
import { distrustOf, writableUnder } from "../outside/folders.ts";

export type Shell = Record<string, string>;

export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** Why it failed, or nothing if it did not. */
  failure: Promise<string | undefined>;
  stop: () => void;
}

const COMPLAINT_CHARS = 600;
const MOST_WORDS = 8;

/** The owner's PATH, for credential helpers, less every folder that an agent could fill. */
export function ownersShell(gate: Gate, project: Pick<Project, "searchPath" | "proxy" | "sshAgent">): Shell {
  const writable = writableUnder(gate.policy.current(), gate.places);
  const folders = project.searchPath
    .split(delimiter)
    .filter((folder) => !distrustOf(writable, realPath(folder)));
  const sshAgent = [project.sshAgent, gate.presence.sshAgent].find(
    (path) => path && statOf(realPath(path))?.isSocket(),
  );
  const config = process.env["XDG_CONFIG_HOME"];
  return {
    ...MACHINE_VARIABLES,
    ...(config && { XDG_CONFIG_HOME: config }),
    ...upstreamVariables(project),
    HOME: gate.places.home,
    PATH: [...folders, SYSTEM_PATH].join(delimiter),
    ...(sshAgent && { SSH_AUTH_SOCK: sshAgent }),
  };
}

/** Whether a line of shell that the host would run names a file that an agent can change. */
export function namesAgentsFile(gate: Gate, line: string): boolean {
  const writable = writableUnder(gate.policy.current(), gate.places);
  const words = line
    .replace(/["'\\]/g, "")
    .replace(/\$\{?HOME\}?|~(?=\/)/g, () => gate.places.home)
    .split(/[\s;|&]/);
  // A path may hold spaces, so each run of words is tried.
  const paths = words.flatMap((word, at) => {
    const start = word.indexOf("/");
    const after = words.slice(at + 1, at + MOST_WORDS);
    return start < 0
      ? []
      : [0, ...after.keys().map((index) => index + 1)].map((more) =>
          [word.slice(start), ...after.slice(0, more)].join(" "),
        );
  });
  return paths.some((path) => writable(normalize(path)) || writable(tried(() => realPath(path)) ?? path));
}

export function requireTrusted(gate: Gate, lines: (string | undefined)[]): void {
  const line = lines.find((each) => each !== undefined && namesAgentsFile(gate, each));
  if (line === undefined) return;
  throw new Failure(
    "not_authorized",
    `The host does not run ${maskSecrets(line)}, because it names a file that agents can change.\nThe owner can move that out of the project.`,
  );
}

/** In a session of its own, so that it has no terminal to ask on. */
export function startAsOwner([program = "", ...args]: string[], env: Shell): Started {
  const child = spawn(program, args, { cwd: "/", env, detached: true });
  child.stdin.on("error", () => {});
  const failure = Promise.all([once(child, "close"), text(child.stderr)]).then(
    ([[code], said]) =>
      code === 0
        ? undefined
        : maskSecrets(said)
            .trim()
            .replace(/\s*\n\s*/g, " ")
            .slice(-COMPLAINT_CHARS) || "it was stopped",
    messageOf,
  );
  function stop(): void {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null)
      process.kill(-child.pid);
  }
  return { child, failure, stop };
}

export async function runAsOwner(
  argv: string[],
  env: Shell,
  limitMs: number,
  input?: Buffer,
): Promise<{ output: string; failure: string | undefined }> {
  const { child, failure, stop } = startAsOwner(argv, env);
  const timer = setTimeout(stop, limitMs);
  child.stdin.end(input);
  const [output, cause] = await Promise.all([text(child.stdout), failure]).finally(() => clearTimeout(timer));
  return { output, failure: cause };
}
