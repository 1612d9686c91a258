// A repository's other checkouts keep their state in the git folder that they share with this one.
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { tried } from "../../wire/result.ts";
import { readWhole } from "../files/open.ts";
import { gitFolderOf, pathIn } from "./folder.ts";

/** What all checkouts share, from gitrepository-layout(5). */
const SHARED =
  /^\/(objects|refs|reftable|logs\/refs|worktrees|hooks|info|branches|lfs|config|packed-refs|shallow|description)(\/|$)|^(\/logs)?$/;

/**
 * Tells whether a path is the HEAD, the index, the branch or the like of a checkout outside this folder,
 * among `paths`. None is, once the repository is wrecked.
 */
export function ofOtherCheckouts(
  { root, gitFolders }: Scope,
  paths: readonly string[],
): (path: string) => boolean {
  const common = gitFolders[0] ?? `${root}/.git`;
  const own = gitFolderOf(root);
  const linkedOf = (path: string): string | undefined =>
    path.startsWith(`${common}/worktrees/`)
      ? `${common}/worktrees/${path.slice(common.length).split("/")[2]}`
      : undefined;
  if (!/^(ref: refs\/|[\da-f]{40})/.test(headOf(common))) return () => false;

  const linked = [...new Set(paths.flatMap((path) => linkedOf(path) ?? []))];
  const outside = linked.filter((folder) => !isWithin(root, pathIn(`${folder}/gitdir`, folder) ?? "/"));
  const others = new Set([common, ...outside].filter((folder) => folder !== own));
  const branches = [...others].flatMap((folder) => /^ref: (.+)/.exec(headOf(folder))?.[1] ?? []);
  const refs = new Set(branches.flatMap((ref) => [`${common}/${ref}`, `${common}/logs/${ref}`]));
  return (path) =>
    refs.has(path) ||
    others.has(linkedOf(path) ?? "") ||
    (others.has(common) && isWithin(common, path) && !SHARED.test(path.slice(common.length)));
}

function headOf(folder: string): string {
  return tried(() => readWhole(`${folder}/HEAD`, "HEAD"))?.bytes.toString() ?? "";
}
