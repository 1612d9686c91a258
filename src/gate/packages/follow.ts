// The commands that a line sets off through package scripts and other launchers. Rules and approvals both go by these.
import { LIMITS } from "../../base/limits.ts";
import { type Launch, sourceOf } from "../../policy/programs/launch.ts";
import { launchedBy } from "../../policy/programs/launchers.ts";
import { analyse } from "../../policy/shell/analyse.ts";
import type { ShellCall } from "../../policy/shell/line.ts";
import { fits } from "../../policy/wildcard.ts";
import { tried } from "../../wire/result.ts";
import type { Manifest } from "./manifest.ts";
import { dependenciesOf } from "./turbo.ts";
import { packagesAt, upFrom } from "./workspace.ts";

/** How a command was reached. */
interface Trail {
  /** The last script on the way, which holds it. */
  script?: { name: string; folder: string } | undefined;
  /** The package.json of every script on the way. */
  files: readonly string[];
}

export interface Followed {
  calls: (Trail & { call: ShellCall })[];
  /** Each package.json that was looked in. */
  manifests: Set<string>;
  /** Whether nothing was left out for being too much to follow. */
  complete: boolean;
}

interface Pending extends Trail {
  line: string;
  folder: string;
}

type Start = Pick<ShellCall, "fields" | "folders"> & Partial<ShellCall>;

export function follow(root: string, starts: readonly Start[]): Followed {
  const found: Followed = { calls: [], manifests: new Set(), complete: true };
  const pending = new Map<string, Pending>();
  let budget: number = LIMITS.manifestBytes;

  function add(next: Pending): void {
    const key = [next.folder, next.script?.name, next.line, ...next.files].join("\0");
    if (!next.line || pending.has(key)) return;
    if (pending.size >= LIMITS.followedScripts || (budget -= next.line.length) < 0) found.complete = false;
    else pending.set(key, next);
  }
  function carryOut(launch: Launch, start: string | undefined, trail: Trail): void {
    const { scripts = [], args = [], line = "", where } = launch;
    const packages = where || scripts.length > 0 ? tried(() => packagesAt(root, start, where ?? {})) : [];
    found.complete &&= packages !== undefined;
    if (!packages?.length) add({ ...trail, line, folder: start ?? root });
    if (launch.turbo) {
      const folders = new Set(packages?.flatMap(({ folder }) => upFrom(root, folder)));
      const before = tried(() => dependenciesOf(launch, folders));
      found.complete &&= before !== undefined;
      for (const each of before ?? []) add({ ...trail, line: each, folder: packages?.[0]?.folder ?? root });
    }
    for (const manifest of packages ?? []) {
      const { folder, path } = manifest;
      found.manifests.add(path);
      const lines = linesOf(manifest, scripts, sourceOf(args));
      for (const [name, text] of lines)
        add({ script: { name, folder }, files: [...new Set([...trail.files, path])], line: text, folder });
      if (!lines.some(([name]) => scripts.includes(name))) add({ ...trail, line, folder });
    }
  }
  function look(calls: readonly Start[], trail: Trail): void {
    for (const [index, call] of calls.entries()) {
      if (isEcho(call, calls[index - 1])) continue;
      for (const launch of launchedBy(call.fields))
        for (const folder of call.folders) if (found.complete) carryOut(launch, folder, trail);
    }
  }

  look(starts, { files: [] });
  // A map's iterator takes in what is added meanwhile, so this goes breadth first and names the nearest script.
  for (const { line, folder, ...trail } of pending.values()) {
    const calls = tried(() => analyse(line, { cwd: folder, variables: {} }).calls);
    found.complete &&= calls !== undefined;
    for (const call of calls ?? []) found.calls.push({ ...trail, call });
    look(calls ?? [], trail);
  }
  return found;
}

/** The analysis lists `yarn workspace web test` a second time as `yarn test`, which has lost its package. */
function isEcho({ role, fields }: Start, before: Start | undefined): boolean {
  return (
    role === "mention" &&
    fields[0]?.text === "yarn" &&
    (before?.fields.some(({ text }) => /^workspaces?$/.test(text)) ?? false)
  );
}

/** The scripts that the names fit, with those that run before and after them. */
function linesOf(
  { scripts }: Manifest,
  wanted: readonly string[],
  args: string,
): [name: string, line: string][] {
  const names = wanted.flatMap((name) =>
    name.includes("*") ? [...scripts.keys()].filter((each) => fits(name, each)) : name,
  );
  return names.flatMap((main) =>
    [`pre${main}`, main, `post${main}`].flatMap((name): [string, string][] => {
      const text = scripts.get(name);
      return text ? [[name, name === main && args ? `${text} ${args}` : text]] : [];
    }),
  );
}
