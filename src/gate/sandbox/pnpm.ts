// pnpm writes its store's path and some settings into node_modules, and purges that if they differ next time.
// So commands get the owner's settings, and a store of their own at the very path of the owner's.
import { accessSync, constants, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { parse as parseIni, stringify as iniOf } from "ini";
import { parse as parseYaml } from "yaml";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { realPath } from "../files/resolve.ts";
import type { PrivateFolder } from "./sandbox.ts";
import type { Sightings } from "./sightings.ts";
import { foldersAbove, type Owner, privateAt } from "./toolchain-places.ts";

const MACOS = process.platform === "darwin";
const CONFIG = MACOS ? "Library/Preferences/pnpm" : ".config/pnpm";

/** The settings that shape node_modules or the lockfile. No other is carried over: the same files hold tokens. */
const SHAPING = `
  node-linker symlink hoist hoist-pattern public-hoist-pattern shamefully-hoist hoist-workspace-packages
  modules-dir virtual-store-dir virtual-store-dir-max-length enable-global-virtual-store extend-node-path
  auto-install-peers dedupe-peer-dependents dedupe-direct-deps dedupe-injected-deps peers-suffix-max-length
  strict-peer-dependencies resolve-peers-from-workspace-root resolution-mode exclude-links-from-lockfile
  link-workspace-packages prefer-workspace-packages inject-workspace-packages shared-workspace-lockfile
  minimum-release-age minimum-release-age-exclude ignore-scripts manage-package-manager-versions`
  .trim()
  .split(/\s+/);

export const PNPM_VARIABLES = ["PNPM_HOME", "npm_config_store_dir", "pnpm_config_store_dir"];

type Settings = Record<string, unknown>;

interface Pnpm {
  folders: string[];
  privateFolders: PrivateFolder[];
  variables: Record<string, string>;
  homeFiles: Record<string, string>;
}

/** Up to version 10 pnpm reads `rc` and .npmrc; from 11 on, config.yaml. So there may be two stores. */
export function pnpmOf(owner: Owner, seen: Sightings, visible: (path: string) => boolean): Pnpm {
  const { home, recorded } = owner;
  const data = recorded["XDG_DATA_HOME"] ?? join(home, MACOS ? "Library" : ".local/share");
  const pnpmHome = recorded["PNPM_HOME"] ?? join(data, "pnpm");
  const config = recorded["XDG_CONFIG_HOME"] ? join(recorded["XDG_CONFIG_HOME"], "pnpm") : join(home, CONFIG);
  const older: Settings = {
    ...parseIni(seen.text(join(config, "rc"))),
    ...parseIni(seen.text(join(home, ".npmrc"))),
  };
  const newer: Settings = { ...tried(() => parseYaml(seen.text(join(config, "config.yaml")))) };
  const olderStore = storeOf(recorded["npm_config_store_dir"] ?? older["store-dir"], owner, pnpmHome);
  const newerStore = storeOf(recorded["pnpm_config_store_dir"] ?? newer["storeDir"], owner, pnpmHome);
  const rc = { ...only(older, SHAPING), "store-dir": spelt(olderStore, home) };
  const yaml = { ...only(newer, SHAPING.map(camelCase)), storeDir: spelt(newerStore, home) };
  const stores = [olderStore, newerStore, ...(visible(pnpmHome) ? seen.matches(pnpmHome, "store") : [])];
  return {
    folders: visible(pnpmHome) ? globalPackages(pnpmHome, newerStore, seen) : [],
    privateFolders: [...new Set(stores)]
      .filter((path) => isAbsolute(path))
      .map((path) => privateAt(path, home)),
    // pnpm downloads the version that a project pins into this folder, so it cannot be the owner's.
    variables: visible(pnpmHome) && !MACOS ? { PNPM_HOME: join(home, ".pnpm-home") } : {},
    homeFiles: { [`${CONFIG}/rc`]: iniOf(rc), [`${CONFIG}/config.yaml`]: `${JSON.stringify(yaml)}\n` },
  };
}

/**
 * From version 11 on, global programs, and pnpm itself among them, are links into the store. Each package
 * there takes a mount, so the programs that need the fewest come first, and the rest stay out.
 */
function globalPackages(pnpmHome: string, store: string, seen: Sightings): string[] {
  const linkedFrom = (folder: string): string[] =>
    ["node_modules/*", "node_modules/@*/*"]
      .flatMap((pattern) => seen.matches(folder, pattern))
      .flatMap((link) => tried(() => realPath(link))?.split("/node_modules/")[0] ?? [])
      .filter((path) => /^v\d+\/links\//.test(relative(store, path)) && seen.isPlain(path));
  const programs = seen.matches(pnpmHome, "global/v*/*").map((folder) => {
    const needed = new Set(linkedFrom(folder));
    for (const each of needed)
      if (needed.size <= LIMITS.mountedVersions) for (const next of linkedFrom(each)) needed.add(next);
    return needed;
  });
  const fitting = programs
    .toSorted((a, b) => a.size - b.size)
    .reduce(
      (all, next) => (all.union(next).size > LIMITS.mountedVersions ? all : all.union(next)),
      new Set(),
    );
  return [...fitting];
}

/** A relative path lies in the project, and stays as it is. */
function storeOf(setting: unknown, { home, root }: Owner, pnpmHome: string): string {
  if (typeof setting === "string" && setting !== "")
    return join(
      setting.replace(/^(~|\$\{HOME\})(?=\/)/, () => home),
      ".",
    ).replace(/(?<=.)\/$/, "");
  const top = topOfDisk(root);
  const apart = deviceOf(pnpmHome) !== deviceOf(root) && top !== root;
  return apart ? join(top, ".pnpm-store") : join(pnpmHome, "store");
}

/** For a project on another disk, pnpm takes the highest folder there that the owner can write to. */
function topOfDisk(root: string): string {
  const above = foldersAbove(root).filter((folder) => deviceOf(folder) === deviceOf(root));
  return above.find((folder) => tried(() => (accessSync(folder, constants.W_OK), true))) ?? root;
}

function deviceOf(path: string): number | undefined {
  return tried(() => statSync(path).dev) ?? (path === "/" ? undefined : deviceOf(dirname(path)));
}

/** macOS has no mounts, so there the store can only lie in the private home, wherever that is. */
function spelt(store: string, home: string): string {
  if (isWithin(home, store)) return `~/${relative(home, store)}`;
  return MACOS && isAbsolute(store) ? "~/.pnpm-store" : store;
}

function only(settings: Settings, names: string[]): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([name]) => names.includes(name)));
}

function camelCase(name: string): string {
  return name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}
