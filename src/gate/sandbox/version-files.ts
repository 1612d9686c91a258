// Copies of the owner's files that choose a version, so that a shim chooses the same one in the sandbox.
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import type * as Toml from "@decimalturn/toml-patch";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import type { Sightings } from "./sightings.ts";
import type { Owner } from "./toolchain-places.ts";

/** Managers look for these in every folder above the project. */
const PLAIN = [
  ".tool-versions",
  ".nvmrc",
  ".node-version",
  ".python-version",
  ".ruby-version",
  ".go-version",
  "rust-toolchain",
  "rust-toolchain.toml",
];
const MISE_LOCAL = ["mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"];
const MISE_GLOBAL = ["config.toml", "config.local.toml", "mise.toml", "conf.d/*.toml"];

/** All that is kept of mise's files. The rest, [env] above all, may hold secrets. */
const MISE_SETTINGS =
  /^(experimental|(idiomatic|legacy)_version_file.*|(en|dis)able_tools|disable_backends)$/;
const MISE_TOOL_OPTIONS = /^(version|prefix|ref|path|bin|bin_path|exe|os)$/;

export const VERSION_VARIABLES = ["MISE_CONFIG_DIR", "MISE_GLOBAL_CONFIG_FILE", "ASDF_CONFIG_FILE"];

/** By their paths in the private home. */
export function versionFilesOf({ home, root, recorded }: Owner, seen: Sightings): Record<string, string> {
  const files: Record<string, string> = {};
  function copy(path: string, name: string, clean = (text: string): string => text): void {
    const text = seen.text(path);
    if (text !== "") files[name] = clean(text);
  }

  for (const folder of foldersUpTo(home, isWithin(home, root) ? dirname(root) : home)) {
    const inHome = (name: string): string => relative(home, join(folder, name));
    for (const name of PLAIN) copy(join(folder, name), inHome(name));
    for (const name of MISE_LOCAL) copy(join(folder, name), inHome(name), miseVersions);
  }
  const mise =
    recorded["MISE_CONFIG_DIR"] ?? join(recorded["XDG_CONFIG_HOME"] ?? join(home, ".config"), "mise");
  for (const path of MISE_GLOBAL.flatMap((pattern) => seen.matches(mise, pattern)))
    copy(path, join(".config/mise", relative(mise, path)), miseVersions);
  const moved = recorded["MISE_GLOBAL_CONFIG_FILE"];
  if (moved) copy(moved, ".config/mise/config.toml", miseVersions);
  copy(recorded["ASDF_CONFIG_FILE"] ?? join(home, ".asdfrc"), ".asdfrc", asdfVersions);
  return files;
}

function foldersUpTo(top: string, folder: string): string[] {
  return folder === top || !isWithin(top, folder) ? [top] : [folder, ...foldersUpTo(top, dirname(folder))];
}

/** Its other lines are commands to run. */
function asdfVersions(text: string): string {
  return `${/^\s*legacy_version_file\s*=\s*\w+/m.exec(text)?.[0].trim() ?? ""}\n`;
}

function miseVersions(text: string): string {
  // Loaded only for owners who use mise.
  const toml: typeof Toml = createRequire(import.meta.url)("@decimalturn/toml-patch");
  const kept = (config: Record<string, unknown>): string =>
    toml.stringify({
      tools: Object.fromEntries(
        entriesOf(config["tools"]).map(([tool, wanted]) => [tool, versionOnly(wanted)]),
      ),
      settings: only(config["settings"], MISE_SETTINGS),
      ...only(config, /^(tool_)?alias$/),
    });
  return tried(() => kept(toml.parse(text))) ?? "";
}

function versionOnly(wanted: unknown): unknown {
  if (Array.isArray(wanted)) return wanted.map(versionOnly);
  return typeof wanted === "object" ? only(wanted, MISE_TOOL_OPTIONS) : wanted;
}

function only(table: unknown, names: RegExp): Record<string, unknown> {
  return Object.fromEntries(entriesOf(table).filter(([name]) => names.test(name)));
}

function entriesOf(table: unknown): [string, unknown][] {
  return typeof table === "object" && table !== null ? Object.entries(table) : [];
}
