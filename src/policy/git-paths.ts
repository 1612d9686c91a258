import { isWithin } from "./path-pattern.ts";
import type { Scope } from "./scope.ts";

const IN_REPOSITORY = /\/\.git\//i;
const SETTINGS =
  /\/\.git(\/worktrees\/[^/]+)?(\/modules\/.+)?\/(hooks\/|config(\.worktree)?$|commondir$)|\/\.git$/i;

/** Whether a path is one through which git can be made to run a program. A folder's ends in `/`. */
export function inRepositorySettings(path: string): boolean {
  return SETTINGS.test(path);
}

/** Whether a path is part of what the `commit` grant covers: objects, refs, the index. */
export function inRepositoryData(path: string): boolean {
  return IN_REPOSITORY.test(path) && !inRepositorySettings(path);
}

/** Where `.git` is a file, what it points to is judged as though it lay under `.git/`. */
export function nameInRepository({ root, gitFolders }: Scope, path: string): string {
  const folder = gitFolders.find((each) => isWithin(each, path));
  return folder === undefined || isWithin(root, path)
    ? path
    : `${root}/.git${path.slice(folder.length) || "/"}`;
}
