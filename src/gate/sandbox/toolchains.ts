// The folders that a project's PATH needs in order to work.
import { basename, delimiter, dirname, join } from "node:path";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Project } from "../../policy/schema.ts";
import { realPath, statOf } from "../files/resolve.ts";
import { PNPM_VARIABLES, pnpmOf } from "./pnpm.ts";
import { type Sightings, startSightings } from "./sightings.ts";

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
        "/nix",
      ]
    : ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/snap"];

/** Version managers, whose shims and links reach all over their own folder. */
const MANAGER =
  /^.*?\/(\.(pyenv|rbenv|nodenv|goenv|nvm|fnm|volta|asdf|sdkman|linuxbrew)|share\/(fnm|mise))(?=\/)/;
/** What a `bin` folder needs beside it. */
const SIBLINGS = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/** A file or folder which shows that everything beside it belongs to a toolchain. */
const INSTALLATIONS = ["conda-meta", "pkg/tool", "jmods"];

export function inSystemFolder(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(folder, path));
}

export interface Toolchains {
  /** For the owner to read. */
  names: string[];
  folders: string[];
  /** Folders of the owner's at whose paths commands have their own. */
  privateFolders: string[];
  /** What commands need in their environment. */
  variables: Record<string, string>;
  /** Settings for the private home, by their path in it. */
  homeFiles: Record<string, string>;
}

/** What `project add` records of the owner's shell. */
export function recordToolchains(shell: Record<string, string>, _home: string): Project["toolchains"] {
  const names = ["PNPM_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", ...PNPM_VARIABLES];
  const set = Object.entries(shell).filter(([name, value]) => names.includes(name) && value.startsWith("/"));
  return Object.fromEntries(set.map(([name, value]) => [name, realPath(value)]));
}

type Wanting = Pick<Project, "path" | "searchPath" | "toolchains">;

const known = new Map<string, { asked: string; seen: Sightings; toolchains: Toolchains }>();

export function toolchainsOf(project: Wanting, home: string): Toolchains {
  const asked = JSON.stringify([home, project.searchPath, project.toolchains]);
  const last = known.get(project.path);
  if (last?.asked === asked && !last.seen.changed()) return last.toolchains;
  const seen = startSightings();
  const { path: root, toolchains: recorded } = project;
  const data =
    recorded["XDG_DATA_HOME"] ?? join(home, process.platform === "darwin" ? "Library" : ".local/share");
  const pnpm = pnpmOf({ home, root, recorded, pnpmHome: recorded["PNPM_HOME"] ?? join(data, "pnpm") }, seen);
  for (const folder of project.searchPath.split(delimiter)) seen.stat(folder);
  const toolchains = {
    names: [],
    folders: foldersOf(project.searchPath, root, home),
    privateFolders: pnpm.stores.filter(
      (store) => !isWithin(root, store) && ![home, root, "/tmp"].some((wide) => isWithin(store, wide)),
    ),
    variables: {},
    homeFiles: pnpm.homeFiles,
  };
  known.set(root, { asked, seen, toolchains });
  return toolchains;
}

function foldersOf(searchPath: string, root: string, home: string): string[] {
  const wanted = searchPath
    .split(delimiter)
    .filter((folder) => folder.startsWith("/") && !inSystemFolder(folder) && !isWithin(root, folder))
    .flatMap((folder) => neededBy(folder, home));
  // A link is never followed: an agent in another project might be able to move it.
  const safe = [...new Set(wanted)].filter(
    (path) =>
      statOf(path) && realPath(path) === path && ![home, root, "/tmp"].some((wide) => isWithin(path, wide)),
  );
  return safe.filter((path) => !safe.some((other) => other !== path && isWithin(other, path)));
}

function neededBy(folder: string, home: string): string[] {
  const manager = MANAGER.exec(folder)?.[0];
  if (manager) return [manager];
  const prefix = dirname(folder);
  if (basename(folder) !== "bin" || prefix === home || prefix === join(home, ".local")) return [folder];
  // The rest of .cargo holds the registry token, and a cache that has to be writable.
  if (basename(prefix) === ".cargo") return [folder, join(dirname(prefix), ".rustup")];
  if (INSTALLATIONS.some((sign) => statOf(join(prefix, sign)))) return [prefix];
  return [folder, ...SIBLINGS.map((name) => join(prefix, name))];
}
