// The mounts of a bubblewrap sandbox.
import { closeSync, existsSync, mkdirSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { atEntry, O_PATH, openExactly } from "../files/open.ts";
import { realPath, statOf } from "../files/resolve.ts";
import { makePrivate } from "./home-files.ts";
import type { Layout, Mount, Site } from "./sandbox.ts";

export const SUPPORT_INSIDE = "/run/interlock";

interface Entry extends Mount {
  /** Where it is on the host, if that differs. */
  source?: string;
  system?: boolean;
}

export interface Profile {
  args: string[];
  /** To be passed as descriptors from `firstFd` on, and then closed. */
  fds: number[];
}

/**
 * Whatever an agent could reach is mounted from a descriptor, so a link swapped in for it mounts
 * nothing. Every folder between a writable mount and a mount inside it is pinned, so that no command
 * can carry a hidden file to a name that the next sandbox would not hide.
 */
export function profileOf(site: Site, layout: Layout, firstFd: number): Profile {
  const entries = entriesOf(site, layout);
  const byPath = new Map(entries.map((entry) => [entry.path, entry]));
  const inner = Map.groupBy(entries, (entry) => enclosing(entry.path, byPath));
  const links = Map.groupBy(layout.links, (link) => enclosing(link, byPath));
  const profile: Profile = { args: ["--proc", "/proc", "--dev", "/dev"], fds: [] };
  // The kernel lets root's user id write /proc/sys with no capability, and that leads out of any sandbox.
  const sealLast = process.getuid?.() === 0 ? ["/", "/proc"] : ["/"];

  function bind(option: string, { source, path }: Entry, at: string): string[] {
    profile.fds.push(openExactly(source ?? path, O_PATH));
    return [option, String(firstFd + profile.fds.length - 1), at];
  }
  function mount(entry: Entry): string[] {
    const { path, access, folder, standIn } = entry;
    const within = inner.get(entry) ?? [];
    if (entry.system) {
      return statOf(path)?.isSymbolicLink()
        ? ["--symlink", readlinkSync(path), path]
        : ["--ro-bind", path, path];
    }
    if (access === "hidden" && (within.length > 0 || (folder && !standIn))) {
      sealLast.push(path);
      // A mode-000 folder on the host could not be cleared away by anyone but root.
      return ["--perms", within.length > 0 ? "0755" : "0000", "--tmpfs", path];
    }
    if (access === "hidden") return ["--ro-bind", standIn ?? maskOf(site, entry.blank), path];
    if (access === "read") return bind("--ro-bind-fd", entry, path);
    if (entry.source)
      for (const each of within) makePrivate(entry.source, each.path.slice(path.length + 1), each.folder);
    return bind("--bind-fd", entry, path);
  }
  /**
   * A folder that is a mount point anywhere in the sandbox cannot be renamed. So pins go on a second
   * view of the folder, which the support folder then covers, and files move across them as ever.
   */
  function pin(entry: Entry, index: number): string[] {
    const guarded = [...(inner.get(entry) ?? []).map(({ path }) => path), ...(links.get(entry) ?? [])];
    const pins = entry.access === "write" ? pinsOf(entry.path, guarded) : [];
    if (pins.length === 0) return [];
    const view = `${SUPPORT_INSIDE}/${index}`;
    return [
      ...bind("--ro-bind-fd", entry, view),
      ...pins.flatMap((path) => ["--tmpfs", view + path.slice(entry.path.length)]),
    ];
  }

  try {
    // Each bind costs more for every mount before it, so the pins come last.
    profile.args.push(
      ...entries.flatMap(mount),
      ...entries.flatMap(pin),
      "--ro-bind",
      site.support,
      SUPPORT_INSIDE,
    );
  } catch (error) {
    for (const fd of profile.fds) closeSync(fd);
    throw error;
  }
  profile.args.push(...sealLast.flatMap((path) => ["--remount-ro", path]));
  return profile;
}

/** Outermost first. A layout that opens the owner's home or /tmp takes the place of the private one. */
function entriesOf(site: Site, { system, mounts, privateFolders = [], overlays = [] }: Layout): Entry[] {
  const all: Entry[] = [
    { path: "/tmp", source: site.privateTmp, folder: true, access: "write" },
    { path: site.home, source: site.privateHome, folder: true, access: "write" },
    ...system.map((path): Entry => {
      const inReach = isWithin(site.home, path) || isWithin("/tmp", path);
      return { path, folder: statOf(path)?.isDirectory() ?? true, access: "read", system: !inReach };
    }),
    ...mounts,
    ...overlays.map(({ path, source }): Entry => ({
      path,
      folder: false,
      access: "hidden",
      standIn: source,
    })),
  ];
  const byPath = new Map(all.map((entry) => [entry.path, entry]));
  for (const { path, name } of privateFolders) {
    const around = byPath.get(path) ?? enclosing(path, byPath);
    if (around?.source && join(around.source, relative(around.path, path)) === join(site.privateHome, name))
      continue;
    if (around && !around.source && around.access !== "hidden" && !hasMountPoint(path)) continue;
    byPath.set(path, {
      path,
      source: makePrivate(site.privateHome, name, true),
      folder: true,
      access: "write",
    });
  }
  return [...byPath.values()].toSorted((a, b) => a.path.length - b.path.length);
}

/** In a read-only folder bwrap cannot make one, so the owner gets the empty folder that their own program would make. */
function hasMountPoint(path: string): boolean {
  if (!statOf(path) && hasMountPoint(dirname(path))) tried(() => atEntry(path, (held) => mkdirSync(held)));
  return statOf(path)?.isDirectory() === true && realPath(path) === path;
}

function enclosing(path: string, byPath: Map<string, Entry>): Entry | undefined {
  return path === "/" ? undefined : (byPath.get(dirname(path)) ?? enclosing(dirname(path), byPath));
}

/** Innermost first, since each pin covers what is under it. */
function pinsOf(top: string, within: readonly string[]): string[] {
  const pins = new Set<string>();
  for (const path of within) {
    for (let folder = dirname(path); folder !== top; folder = dirname(folder)) pins.add(folder);
  }
  return [...pins].toSorted((a, b) => b.length - a.length);
}

/** Mode 000 makes a read fail, where an empty file would look like the truth. */
function maskOf({ support }: Site, blank = false): string {
  const mask = join(support, blank ? "empty-file" : "hidden-file");
  if (!existsSync(mask)) writeFileSync(mask, "", { mode: blank ? 0o400 : 0 });
  return mask;
}
