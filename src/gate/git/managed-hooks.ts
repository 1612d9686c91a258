// A hook manager installs itself by changing git's settings or hooks, which commands cannot do. And husky's
// own files are missing in a new worktree. So the sandbox's git is given hooks that start the project's.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { quoted } from "../../base/quoted.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { tried } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import { readTextFile } from "../files/text-file.ts";
import { HOOK_NAMES } from "./hooks.ts";

export interface ManagedHooks {
  /** By the name of the hook. */
  scripts: Record<string, string>;
  variables: Record<string, string>;
}

const START = '#!/bin/sh\nexport PATH="node_modules/.bin:$PATH"\n';
const LEFTHOOK = /^\.?lefthook\.(ya?ml|toml|jsonc?)$/;
/** Before version 9, husky fails an install if it cannot write its files. */
const NO_INSTALL = { HUSKY: "0" };
const MOST_FOLDERS = 30;

/** `installed` is the folder that git would take hooks from. Nothing, if they work as they are. */
export function managedHooks(root: string, installed: string): ManagedHooks | undefined {
  if (isWithin(root, installed) && /\/(_|\.husky)$/.test(installed)) {
    const folder = installed.replace(/\/_$/, "");
    return {
      scripts: scriptsFor(hooksIn(folder), (name) => asHusky(folder, name, folder === installed)),
      variables: NO_INSTALL,
    };
  }
  if (!installed.endsWith("/hooks") || !installed.includes("/.git/")) return undefined;

  const entries = tried(() => readdirSync(root, { withFileTypes: true })) ?? [];
  const folders = entries
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
    .slice(0, MOST_FOLDERS);
  const husky = [root, ...folders.map(({ name }) => join(root, name))]
    .map((folder) => `${folder}/.husky`)
    .find((folder) => statOf(folder) && hooksIn(folder).length > 0);
  const lefthook = entries.find(({ name }) => LEFTHOOK.test(name))?.name;
  const wanted = husky
    ? scriptsFor(hooksIn(husky), (name) => asHusky(husky, name, false))
    : lefthook && scriptsFor(hooksNamedIn(join(root, lefthook)), asLefthook);
  if (!wanted) return undefined;
  // One that the owner has installed wins.
  const owners = hooksIn(installed).filter((name) => (statOf(join(installed, name))?.mode ?? 0) & 0o100);
  if (!husky && Object.keys(wanted).every((name) => owners.includes(name))) return undefined;
  const kept = scriptsFor(
    owners,
    (name) => `#!/bin/sh\nunset HUSKY; exec ${quoted(join(installed, name))} "$@"\n`,
  );
  return { scripts: { ...wanted, ...kept }, variables: husky ? NO_INSTALL : {} };
}

/** Husky gives a hook to `sh -e`. Before version 9 git ran it `directly`, and its first step was to load the file that did so. */
function asHusky(folder: string, name: string, directly: boolean): string {
  const load = "_.husky[.]sh";
  return [
    `${START}unset HUSKY; hook=${quoted(join(folder, name))}`,
    ...(directly ? ['[ -x "$hook" ] || exit 0', `grep -q '${load}' "$hook" || exec "$hook" "$@"`] : []),
    `exec sh -ec "$(sed '/${load}/s/.*//' "$hook")" "$hook" "$@"\n`,
  ].join("\n");
}

/** As lefthook's own hooks do, it passes if lefthook is missing. */
function asLefthook(name: string): string {
  const missing = `echo "The ${name} hook did not run: lefthook is not installed yet." >&2; exit 0`;
  return `${START}command -v lefthook >/dev/null || { ${missing}; }\nexec lefthook run --no-auto-install ${name} "$@"\n`;
}

function scriptsFor(names: string[], script: (name: string) => string): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, script(name)]));
}

function hooksIn(folder: string): string[] {
  return (tried(() => readdirSync(folder)) ?? []).filter((name) => HOOK_NAMES.includes(name));
}

function hooksNamedIn(config: string): string[] {
  const starts = new Set(readTextFile(config)?.text.match(/(?<=^[ "[]{0,8})[a-z\d-]+/gm));
  return HOOK_NAMES.filter((name) => starts.has(name));
}
