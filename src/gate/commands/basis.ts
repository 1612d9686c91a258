// What an approval of a command is bound to, besides its text.
import { hash } from "node:crypto";
import { basename, resolve } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { findProgram } from "../../base/programs.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Words } from "../../policy/wrappers.ts";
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

export function basisOf({ project, scope }: Footing, cwd: string, commands: readonly Words[]): unknown {
  const searchPath = project.env["PATH"] ?? project.searchPath;
  const folders = new Set([cwd]);
  const named = new Set<string>();
  let current = cwd;
  for (const [program = "", ...args] of commands) {
    if (["cd", "pushd"].includes(program) && folders.size < MOST_FOLDERS)
      folders.add((current = resolve(current, args.at(-1) ?? ".")));
    const implied = IMPLIED.flatMap(([programs, files]) => (programs.test(basename(program)) ? files : []));
    const words = [...args.map((word) => word?.replace(/^-[\w-]+=/, "") ?? ""), ...implied];
    for (const folder of folders) {
      for (const word of words) if (word && word.length <= LIMITS.pathChars) named.add(resolve(folder, word));
      named.add(findProgram(program, searchPath, folder) ?? "/");
    }
  }

  let budget: number = LIMITS.editableBytes;
  const fingerprint = (path: string): unknown => {
    const real = realPath(path);
    const stats = statOf(real);
    if (!stats?.isFile()) return [];
    const byContent = isWithin(scope.root, real) && (budget -= stats.size) >= 0;
    const bytes = byContent ? readWhole(real, real)?.bytes : undefined;
    return [[path, real, bytes ? hash("sha256", bytes) : [stats.ino, stats.size, stats.mtimeMs]]];
  };
  return {
    cwd,
    searchPath,
    env: project.env,
    grants: project.grants,
    files: [...named].flatMap(fingerprint),
  };
}
