import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { tried } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";

/** Where a checkout's `.git` says that its HEAD and index are. An agent may have written it. */
export function gitFolderOf(checkout: string): string | undefined {
  const link = join(checkout, ".git");
  const stats = statOf(link);
  return stats?.isDirectory() ? link : pathIn(link, checkout);
}

/** The path that one of git's own files holds, such as `.git` or `gitdir`. */
export function pathIn(file: string, base: string): string | undefined {
  return tried(() => {
    const text = statOf(file)?.isFile() ? readFileSync(file, "utf8") : "";
    const target = /^(?:gitdir: )?(.+)/.exec(text)?.[1];
    return target && realPath(resolve(base, target));
  });
}
