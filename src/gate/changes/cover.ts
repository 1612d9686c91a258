// Which paths are recorded around a command. docs/undo.md says the same in words.
import { basename, dirname } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { isProtected } from "../../policy/decide.ts";
import { nameInRepository } from "../../policy/git-paths.ts";
import type { Scope } from "../../policy/scope.ts";
import { EXCLUDES, type Ignores, ignoresAbove, ignoresIn, isIgnored } from "../files/ignores.ts";
import type { Folder } from "../files/tree.ts";

/** Folders that a tool fills, and fills again. */
const CACHES = new Set(
  `node_modules bower_components .pnpm-store .next .nuxt .svelte-kit .turbo .parcel-cache .angular .cache
   __pycache__ .venv venv site-packages .tox .nox .pytest_cache .mypy_cache .ruff_cache
   target .gradle .dart_tool .stack-work .zig-cache .terraform Pods DerivedData`.split(/\s+/),
);
/** Usually built too, but people also keep things of their own under these names. */
const OUTPUTS =
  /^(dist|_?build|out|obj|coverage|htmlcov)$|\.(log|o|a|so|pyc|class|egg-info|tsbuildinfo|eslintcache|DS_Store)$/;
const IGNORE_FILES = [EXCLUDES, ".gitignore"];

export interface Cover {
  /** `writable` says that a command under way can write there. */
  skips(path: string, folder: Folder, writable: boolean): boolean;
  mostBytes(path: string, size: number): number;
  /** A protected file is covered wherever it is. */
  insists(path: string): boolean;
}

/** Good for one look at the tree: each ignore file is read at most once. */
export function coverOf(scope: Scope): Cover {
  const commits = scope.grants.includes("commit");
  const known = new Map<string, Ignores | undefined>();
  const ignoresOf = (folder: string): Ignores | undefined => {
    if (!known.has(folder)) {
      const outer = folder === scope.root ? ignoresAbove(folder, IGNORE_FILES) : ignoresOf(dirname(folder));
      known.set(folder, ignoresIn(folder, IGNORE_FILES, outer));
    }
    return known.get(folder);
  };
  const inGit = (path: string): boolean => nameInRepository(scope, path).includes("/.git/");
  const ignored = (path: string, end = ""): boolean => isIgnored(ignoresOf(dirname(path)), path + end);

  return {
    skips(path, { entries }, writable) {
      const name = basename(path);
      if (path === scope.root) return false;
      if (name === ".git") return !commits && !writable;
      if (inGit(path)) return name === "lfs" && !path.includes("/refs/");
      const bulky = entries > LIMITS.ignoredNames;
      return CACHES.has(name) ? bulky || ignored(path, "/") : bulky && ignored(path, "/");
    },
    mostBytes: (path, size) =>
      size > LIMITS.ignoredBytes && !inGit(path) && ignored(path)
        ? LIMITS.ignoredBytes
        : LIMITS.editableBytes,
    insists: (path) => isProtected(scope, path),
  };
}

/** Whether losing it costs only the time to make it again, by its name or that of a folder above it in the project. */
export function isRebuildable(name: string): boolean {
  const parts = name.split("/");
  return !parts.includes(".git") && parts.some((part) => CACHES.has(part) || OUTPUTS.test(part));
}
