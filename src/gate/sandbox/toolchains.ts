// What commands need of the owner's toolchains: folders to read, variables, and settings in the private home.
import { basename, delimiter, dirname, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Project } from "../../policy/schema.ts";
import { tried } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";
import { PNPM_VARIABLES, pnpmOf } from "./pnpm.ts";
import type { Mount, PrivateFolder } from "./sandbox.ts";
import { Sightings } from "./sightings.ts";
import { foldersOf, type Owner, privateAt, standsApart, usualPlaces } from "./toolchain-places.ts";
import {
  BESIDE_BIN,
  INSTALL_SETTINGS,
  SYSTEM_SETTINGS,
  type Toolchain,
  TOOLCHAINS,
  XDG_FOLDERS,
} from "./toolchain-table.ts";
import { VERSION_VARIABLES, versionFilesOf } from "./version-files.ts";

export const SYSTEM_FOLDERS =
  process.platform === "darwin"
    ? [
        "/usr",
        "/bin",
        "/sbin",
        "/opt",
        "/System",
        "/Library",
        "/Applications",
        "/private/etc",
        "/private/var/select",
        "/nix/store",
      ]
    : ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/snap"];

const CREDENTIAL = /_auth|_password|:\/\/[^/\s]*@/i;

export interface Toolchains {
  /** For the owner to read. */
  names: string[];
  /** Read-only, besides the system's. */
  folders: string[];
  /** The secrets and data in those and in the system's. */
  hidden: Mount[];
  privateFolders: PrivateFolder[];
  /** What commands need in their environment. */
  variables: Record<string, string>;
  /** Settings for the private home, by their path in it. */
  homeFiles: Record<string, string>;
}

interface Found {
  row: Toolchain;
  folder: string;
  /** Whether it is the one that the row's variable should name. */
  chosen: boolean;
}

export function inSystemFolder(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(folder, path));
}

/** What `project add` records of the owner's shell. Links are followed now, at the owner's word, and never later. */
export function recordToolchains(shell: Record<string, string>, home: string): Project["toolchains"] {
  const recorded: Record<string, string> = {};
  const movers = TOOLCHAINS.flatMap((row) => row.variable ?? []);
  for (const name of [...Object.keys(XDG_FOLDERS), ...movers, ...PNPM_VARIABLES, ...VERSION_VARIABLES]) {
    const value = shell[name];
    const real = value?.startsWith("/") && tried(() => realPath(value));
    if (real) recorded[name] = real;
  }
  for (const row of TOOLCHAINS) {
    const place = usualPlaces(row, { home, recorded }).find(statOf);
    const real = place && tried(() => realPath(place));
    if (row.variable && real && real !== place) recorded[row.variable] ??= real;
  }
  return recorded;
}

const known = new Map<string, { asked: string; seen: Sightings; toolchains: Toolchains }>();

export function toolchainsOf(
  { path: root, searchPath, toolchains: recorded }: Pick<Project, "path" | "searchPath" | "toolchains">,
  home: string,
): Toolchains {
  const asked = JSON.stringify([home, searchPath, recorded]);
  const last = known.get(root);
  if (last?.asked === asked && !last.seen.changed()) return last.toolchains;
  const seen = new Sightings();
  const onPath = searchPath
    .split(delimiter)
    .filter((folder) => folder.startsWith("/") && !isWithin(root, folder));
  const toolchains = lookFor({ home, root, onPath, recorded }, seen);
  known.set(root, { asked, seen, toolchains });
  return toolchains;
}

function lookFor(owner: Owner, seen: Sightings): Toolchains {
  const found = TOOLCHAINS.flatMap((row) => {
    const { chosen, all } = foldersOf(row, owner, seen);
    return all.map((folder): Found => ({ row, folder, chosen: folder === chosen }));
  });
  const parts = found.flatMap((each) => partsOf(each, seen));
  const others = owner.onPath.filter((folder) => !parts.some((part) => isWithin(part, folder)));
  const wanted = [...new Set([...parts, ...others.flatMap((folder) => neededBy(folder, owner))])].filter(
    (path) => standsApart(path, owner) && seen.isPlain(path),
  );
  const visible = (path: string): boolean =>
    inSystemFolder(path) || wanted.some((folder) => isWithin(folder, path));
  const pnpm = pnpmOf(owner, seen, visible);
  const privateFolders = [
    ...pnpm.privateFolders,
    ...found.flatMap((each) => privateFolderOf(each, owner)),
  ].filter(({ path }) => standsApart(path, owner));
  const needsMount = (path: string): boolean =>
    (parts.includes(path) && privateFolders.some((own) => isWithin(own.path, path))) ||
    (!inSystemFolder(path) && !wanted.some((other) => other !== path && isWithin(other, path)));
  return {
    names: [...new Set(found.map(({ row }) => row.name))],
    folders: [...wanted.filter(needsMount), ...pnpm.folders],
    hidden: secretsIn(found, owner, seen).filter(({ path }) => visible(path)),
    privateFolders,
    variables: { ...Object.fromEntries(found.flatMap(variablesOf)), ...pnpm.variables },
    homeFiles: { ...versionFilesOf(owner, seen), ...pnpm.homeFiles },
  };
}

/** Each mount slows every command, so of many versions only the latest installed are mounted. */
function partsOf({ row, folder }: Found, seen: Sightings): string[] {
  if (!row.parts && !row.versions) return [folder];
  const versions = (row.versions ? seen.matches(folder, row.versions) : [])
    .toSorted((a, b) => (statOf(b)?.mtimeMs ?? 0) - (statOf(a)?.mtimeMs ?? 0))
    .slice(0, LIMITS.mountedVersions);
  return [...(row.parts ?? []).flatMap((part) => seen.matches(folder, part)), ...versions.map(dirname)];
}

function neededBy(folder: string, owner: Owner): string[] {
  const prefix = dirname(folder);
  if (basename(folder) !== "bin" || prefix === owner.home || prefix === join(owner.home, ".local"))
    return [folder];
  return [folder, ...BESIDE_BIN.map((name) => join(prefix, name))];
}

/** Around its parts a toolchain has a folder to write to, even outside the home. */
function privateFolderOf({ row, folder, chosen }: Found, { home }: Owner): PrivateFolder[] {
  if (!chosen || !row.variable || (!row.parts && !row.versions)) return [];
  return [row.privateAs ? { path: folder, name: row.privateAs } : privateAt(folder, home)];
}

function variablesOf({ row, folder, chosen }: Found): [string, string][] {
  // On macOS nothing can be mounted around the parts, and cargo must be able to write.
  const told = chosen && !(row.privateAs && process.platform === "darwin");
  return Object.entries({ ...(told && row.variable && { [row.variable]: folder }), ...row.variables });
}

/** A file is shown empty, since these programs stop at settings that they cannot read. */
function secretsIn(found: Found[], { onPath }: Owner, seen: Sightings): Mount[] {
  const installs = found.flatMap(({ row, folder }) => [
    folder,
    ...(row.installs ? seen.matches(folder, row.installs) : []),
  ]);
  const settings = [...installs.filter((path) => seen.isPlain(path)), ...onPath.map(dirname)]
    .flatMap((folder) => INSTALL_SETTINGS.map((name) => join(folder, name)))
    .concat(SYSTEM_SETTINGS)
    .filter((path) => CREDENTIAL.test(seen.text(path)));
  const named = found.flatMap(({ row, folder }) =>
    (row.hidden ?? []).flatMap((name) => seen.matches(folder, name)),
  );
  const real = new Set([...named, ...settings].flatMap((path) => tried(() => realPath(path)) ?? []));
  return [...real]
    .filter((path) => seen.isPlain(path))
    .map((path) => {
      const folder = statOf(path)?.isDirectory() ?? false;
      return { path, folder, access: "hidden", blank: !folder };
    });
}
