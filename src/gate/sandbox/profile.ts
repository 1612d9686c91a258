// The mounts of a bubblewrap sandbox.
import { closeSync, existsSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import { atEntry, openExactly } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import type { Layout, Mount, Site } from "./sandbox.ts";

export const SUPPORT_INSIDE = "/run/interlock";
const O_PATH = 0o1000_0000;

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

  function bind(option: string, { source, path }: Entry): string[] {
    profile.fds.push(openExactly(source ?? path, O_PATH));
    return [option, String(firstFd + profile.fds.length - 1), path];
  }
  function mount(entry: Entry): string[] {
    const { path, access, folder, standIn } = entry;
    const within = inner.get(entry) ?? [];
    if (entry.system) {
      return statOf(path)?.isSymbolicLink()
        ? ["--symlink", readlinkSync(path), path]
        : ["--ro-bind", entry.source ?? path, path];
    }
    if (access === "hidden" && (within.length > 0 || (folder && !standIn))) {
      sealLast.push(path);
      // A mode-000 folder on the host could not be cleared away by anyone but root.
      return ["--perms", within.length > 0 ? "0755" : "0000", "--tmpfs", path];
    }
    if (access === "hidden") return ["--ro-bind", standIn ?? maskOf(site), path];
    if (access === "read") return bind("--ro-bind-fd", entry);
    if (entry.source) for (const each of within) makeMountPoint(entry.source, entry.path, each);
    // A folder that is a mount point anywhere in the sandbox cannot be renamed. These mounts are
    // then covered over, so that files still move across them as on one file system.
    const pins = pinsOf(path, [...within.map((each) => each.path), ...(links.get(entry) ?? [])]).flatMap(
      (pin) => ["--tmpfs", pin],
    );
    return [...(pins.length > 0 ? bind("--ro-bind-fd", entry) : []), ...pins, ...bind("--bind-fd", entry)];
  }

  try {
    for (const entry of entries) profile.args.push(...mount(entry));
  } catch (error) {
    for (const fd of profile.fds) closeSync(fd);
    throw error;
  }
  profile.args.push(...sealLast.flatMap((path) => ["--remount-ro", path]));
  return profile;
}

/** Outermost first. A layout that opens the owner's home or /tmp takes the place of the private one. */
function entriesOf(site: Site, { system, mounts }: Layout): Entry[] {
  const all: Entry[] = [
    { path: "/tmp", source: site.privateTmp, folder: true, access: "write" },
    { path: site.home, source: site.privateHome, folder: true, access: "write" },
    { path: SUPPORT_INSIDE, source: site.support, folder: true, access: "read", system: true },
    ...system.map((path): Entry => {
      const inReach = isWithin(site.home, path) || isWithin("/tmp", path);
      return { path, folder: statOf(path)?.isDirectory() ?? true, access: "read", system: !inReach };
    }),
    ...mounts,
  ];
  return [...new Map(all.map((entry) => [entry.path, entry])).values()].toSorted(
    (a, b) => a.path.length - b.path.length,
  );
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

/** The private home is the agent's to fill, so anything that stands where a mount belongs is cleared away. */
function makeMountPoint(source: string, top: string, { path, folder }: Entry): void {
  const names = path.slice(top.length + 1).split("/");
  for (let depth = 1; depth <= names.length; depth++) {
    const point = join(source, ...names.slice(0, depth));
    const wantFolder = folder || depth < names.length;
    const stats = statOf(point);
    if (wantFolder ? stats?.isDirectory() : stats?.isFile()) continue;
    atEntry(point, (held) => {
      rmSync(held, { recursive: true, force: true });
      if (wantFolder) mkdirSync(held);
      else writeFileSync(held, "", { flag: "wx" });
    });
  }
}

/** Mode 000 makes a read fail, where an empty file would look like the truth. */
function maskOf({ support }: Site): string {
  const mask = join(support, "hidden-file");
  if (!existsSync(mask)) writeFileSync(mask, "", { mode: 0 });
  return mask;
}
