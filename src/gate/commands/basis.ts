// What an approval of a command is bound to, besides its text.
import { hash } from "node:crypto";
import { basename, resolve } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { findProgram } from "../../base/programs.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { ShellLine } from "../../policy/shell.ts";
import { tried } from "../../wire/result.ts";
import { globExpander } from "../files/glob.ts";
import { readWhole } from "../files/open.ts";
import { realPath, statOf } from "../files/resolve.ts";
import type { Footing } from "../projects.ts";

/** Programs that run a file which the command line does not name. */
const IMPLIED: [RegExp, string[]][] = [
  [/^(npm|npx|pnpm|yarn|bun)$/, ["package.json", ".npmrc"]],
  [/^g?make$/, ["GNUmakefile", "makefile", "Makefile"]],
  [/^just$/, ["justfile", "Justfile"]],
  [/^cargo$/, ["Cargo.toml", "build.rs"]],
  [/^(uv|poetry|pip3?)$/, ["pyproject.toml", "setup.py"]],
];
const MOST_FOLDERS = 16;

export function basisOf({ project, scope }: Footing, cwd: string, line: ShellLine): unknown {
  const searchPath = project.env["PATH"] ?? project.searchPath;
  let budget: number = LIMITS.editableBytes;
  const fingerprint = (path: string): unknown => {
    const real = tried(() => realPath(path)) ?? path;
    const stats = statOf(real);
    if (!stats?.isFile()) return [];
    const byContent = isWithin(scope.root, real) && (budget -= stats.size) >= 0;
    const bytes = byContent ? tried(() => readWhole(real, real))?.bytes : undefined;
    return [[path, real, bytes ? hash("sha256", bytes) : [stats.ino, stats.size, stats.mtimeMs]]];
  };
  return {
    cwd,
    searchPath,
    env: project.env,
    grants: project.grants,
    files: [...namedBy(line, cwd, searchPath)].flatMap(fingerprint),
  };
}

/** Every path that a word of the line might mean. Most of them do not exist. */
function namedBy({ commands, inputs }: ShellLine, cwd: string, searchPath: string): Set<string> {
  const folders = new Set([cwd]);
  const named = new Set<string>();
  const expand = globExpander();
  const pathsOf = (word: string, bases: Set<string>): string[] =>
    word && word.length <= LIMITS.pathChars ? [...bases].flatMap((base) => expand(base, word)) : [];
  let current = cwd;
  for (const [program = "", ...args] of commands) {
    if (["cd", "pushd"].includes(program) && folders.size < MOST_FOLDERS)
      folders.add((current = resolve(current, args.at(-1) ?? ".")));
    const implied = IMPLIED.flatMap(([programs, files]) => (programs.test(basename(program)) ? files : []));
    const words = args.map((word) => word?.replace(/^-[\w-]+=|^-[a-z]/i, "") ?? "");
    // Such a program can be told to work in another folder, as with `make -C sub`.
    const bases = new Set(folders);
    for (const word of implied.length > 0 ? words : []) {
      for (const path of pathsOf(word, bases))
        if (bases.size < 2 * MOST_FOLDERS && statOf(`${path}/`)?.isDirectory()) bases.add(path);
    }
    for (const word of [...words, ...implied]) for (const path of pathsOf(word, bases)) named.add(path);
    for (const folder of folders) named.add(findProgram(program, searchPath, folder) ?? "/");
  }
  for (const word of inputs) for (const path of pathsOf(word, folders)) named.add(path);
  return named;
}
