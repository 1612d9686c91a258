// pnpm writes its store's path and some settings into node_modules, and purges that if they differ next time.
// So commands get the owner's settings, and a store of their own at the very path of the owner's.
import { accessSync, constants, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { parse as parseIni, stringify as iniOf } from "ini";
import { parse as parseYaml } from "yaml";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import type { Sightings } from "./sightings.ts";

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

export const PNPM_VARIABLES = ["npm_config_store_dir", "pnpm_config_store_dir"];

type Settings = Record<string, unknown>;

interface Owner {
  home: string;
  root: string;
  recorded: Record<string, string>;
  /** Where pnpm keeps its programs and, unless told otherwise, its store. */
  pnpmHome: string;
}

/** Up to version 10 pnpm reads `rc` and .npmrc; from 11 on, config.yaml. So there may be two stores. */
export function pnpmOf(
  owner: Owner,
  seen: Sightings,
): { stores: string[]; homeFiles: Record<string, string> } {
  const { home, recorded } = owner;
  const config = recorded["XDG_CONFIG_HOME"] ? join(recorded["XDG_CONFIG_HOME"], "pnpm") : join(home, CONFIG);
  const older: Settings = {
    ...parseIni(seen.text(join(config, "rc"))),
    ...parseIni(seen.text(join(home, ".npmrc"))),
  };
  const newer: Settings = { ...tried(() => parseYaml(seen.text(join(config, "config.yaml")))) };
  const olderStore = storeOf(recorded["npm_config_store_dir"] ?? older["store-dir"], owner);
  const newerStore = storeOf(recorded["pnpm_config_store_dir"] ?? newer["storeDir"], owner);
  const rc = { ...only(older, SHAPING), "store-dir": spelt(olderStore, home) };
  const yaml = { ...only(newer, SHAPING.map(camelCase)), storeDir: spelt(newerStore, home) };
  return {
    stores: [...new Set([olderStore, newerStore])].filter((store) => isAbsolute(store)),
    homeFiles: { [`${CONFIG}/rc`]: iniOf(rc), [`${CONFIG}/config.yaml`]: `${JSON.stringify(yaml)}\n` },
  };
}

/** A relative path lies in the project, and stays as it is. */
function storeOf(setting: unknown, { home, root, pnpmHome }: Owner): string {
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
  const above = foldersDownTo(root).filter((folder) => deviceOf(folder) === deviceOf(root));
  return above.find((folder) => tried(() => (accessSync(folder, constants.W_OK), true))) ?? root;
}

function foldersDownTo(path: string): string[] {
  return path === "/" ? [path] : [...foldersDownTo(dirname(path)), path];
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
