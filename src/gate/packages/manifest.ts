// What package.json, pnpm-workspace.yaml and turbo.json say, read again only when they have changed.
import { readdirSync } from "node:fs";
import JSON5 from "json5";
import picomatch from "picomatch";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { readWhole } from "../files/open.ts";
import { realPath, stampFrom, stampOf, statOf } from "../files/resolve.ts";
import { textOf } from "../text/encoding.ts";

export interface Manifest {
  folder: string;
  path: string;
  name: string | undefined;
  scripts: ReadonlyMap<string, string>;
  /** Its workspace's packages, if it is the root of one. */
  members: Members | undefined;
}

export interface Members {
  /** The folders to look in, and how far down. */
  starts: { base: string; depth: number }[];
  /** Takes a path from the workspace's root. */
  includes: (path: string) => boolean;
}

const DEEPEST = 8;
const globs = z.array(z.string().min(1)).optional().catch(undefined);
const tasks = z.record(z.string(), z.object({ dependsOn: globs }).catch({})).catch({});
const fields = z.object({
  name: z.string().optional().catch(undefined),
  scripts: z.record(z.string(), z.string().catch("")).catch({}),
  workspaces: z.union([z.object({ packages: globs }).transform(({ packages }) => packages), globs]),
  packages: globs,
  tasks,
  pipeline: tasks,
});

/** Throws if the file is too large to read. One that is broken has no scripts, as no package manager would run them. */
export const manifestIn = remembered("/package.json", (path, folder): Manifest => {
  const { name, scripts = {}, workspaces } = fieldsAt(path, JSON.parse) ?? {};
  return { folder, path, name, scripts: new Map(Object.entries(scripts)), members: membersOf(workspaces) };
});

export const pnpmMembersIn = remembered("/pnpm-workspace.yaml", (path) =>
  membersOf(fieldsAt(path, (text) => parseYaml(text, { logLevel: "error" }))?.packages),
);

/** Each task with those that it depends on. */
export const turboTasksIn = remembered("/turbo.json", (path) => {
  const read = fieldsAt(path, JSON5.parse);
  return Object.entries({ ...read?.pipeline, ...read?.tasks });
});

export const foldersIn = remembered("/", (path) =>
  (tried(() => readdirSync(path, { withFileTypes: true })) ?? [])
    .filter((entry) => !entry.isFile() && entry.name !== "node_modules" && !entry.name.startsWith("."))
    .map(({ name }) => name),
);

function remembered<T>(
  entry: string,
  read: (path: string, folder: string) => T,
): (folder: string) => T | undefined {
  const known = new Map<string, { stamp: string; value: T }>();
  return (folder) => {
    const path = folder + entry;
    const stats = statOf(path);
    if (!stats) return undefined;
    const stamp = stats.isSymbolicLink() ? stampOf(path) : stampFrom(stats);
    const earlier = known.get(folder);
    if (earlier && earlier.stamp === stamp) return earlier.value;
    const value = read(path, folder);
    if (known.size >= LIMITS.followedScripts) known.clear();
    if (stamp && (stats.isDirectory() || stats.size <= LIMITS.commandBytes))
      known.set(folder, { stamp, value });
    return value;
  };
}

function fieldsAt(
  path: string,
  parse: (text: string) => unknown,
): Partial<z.infer<typeof fields>> | undefined {
  const real = realPath(path);
  if ((statOf(real)?.size ?? 0) > LIMITS.manifestBytes) throw new RangeError(`${path} is too large`);
  const bytes = tried(() => readWhole(real, real))?.bytes;
  return fields.partial().safeParse(bytes && tried(() => parse((textOf(bytes) ?? "").trim()))).data;
}

function membersOf(patterns: string[] | undefined): Members | undefined {
  if (!patterns) return undefined;
  const plain = patterns.map((pattern) => pattern.replace(/^(!?)\.\//, "$1").replace(/(?<=.)\/$/, ""));
  const wanted = plain.filter((pattern) => pattern && !pattern.startsWith("!"));
  const ignore = plain.flatMap((pattern) => (/^!./.test(pattern) ? pattern.slice(1) : []));
  const starts = wanted
    .map((pattern) => picomatch.scan(pattern))
    .map(({ base, glob }) => ({
      base,
      depth: glob.includes("**") ? DEEPEST : glob ? glob.split("/").length : 0,
    }));
  return { starts, includes: picomatch(wanted, { ignore, noextglob: true }) };
}
