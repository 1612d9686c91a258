// A hook manager installs itself by changing git's settings or hooks, which commands cannot do. And husky's
// own files are missing in a new worktree. So the sandbox's git is given hooks that start the project's.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { quoted } from "../../base/quoted.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { readTextFile } from "../files/text-file.ts";
import { HOOK_NAMES } from "./hooks.ts";

export interface ManagedHooks {
  /** By the name of the hook. */
  scripts: Record<string, string>;
  variables: Record<string, string>;
}

const START = '#!/bin/sh\nexport PATH="node_modules/.bin:$PATH"\n';
const LEFTHOOK = /^\.?lefthook\.(ya?ml|toml|jsonc?)$/;

/** `installed` is the folder that git would take hooks from. Nothing, if they work as they are. */
export function managedHooks(root: string, installed: string): ManagedHooks | undefined {
  const husky = /^(.*\/\.?husky)(\/_)?$/.exec(installed)?.[1];
  if (husky && husky !== root && isWithin(root, husky)) return huskysIn(husky);
  if (!installed.endsWith("/hooks") || hooksIn(installed).length > 0) return undefined;
  const names = namesIn(root);
  if (names.includes(".husky")) return huskysIn(join(root, ".husky"));
  const config = names.find((name) => LEFTHOOK.test(name));
  const text = (config && readTextFile(join(root, config))?.text) || "";
  const hooks = config
    ? HOOK_NAMES.filter((name) => new RegExp(String.raw`^\W*${name}\b`, "m").test(text))
    : [];
  if (hooks.length === 0) return undefined;
  const script = (name: string): string => `${START}exec lefthook run --no-auto-install ${name} "$@"\n`;
  return { scripts: Object.fromEntries(hooks.map((name) => [name, script(name)])), variables: {} };
}

/** As husky runs them. Before version 9 each began by loading a file of husky's, and a failed install was fatal. */
function huskysIn(folder: string): ManagedHooks {
  const script = (name: string): string =>
    `${START}unset HUSKY; hook=${quoted(join(folder, name))}\nexec sh -ec "$(sed '/_.husky[.]sh/s/.*//' "$hook")" "$hook" "$@"\n`;
  return {
    scripts: Object.fromEntries(hooksIn(folder).map((name) => [name, script(name)])),
    variables: { HUSKY: "0" },
  };
}

function hooksIn(folder: string): string[] {
  return namesIn(folder).filter((name) => HOOK_NAMES.includes(name));
}

function namesIn(folder: string): string[] {
  return tried(() => readdirSync(folder)) ?? [];
}
