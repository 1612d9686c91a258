import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import type { Place, Setting } from "./client.ts";

export interface Repository {
  /** Shared by all of the repository's worktrees. */
  gitFolder: string;
  /** The project's place in its work tree: empty, or ending in a slash. */
  prefix: string;
}

export function repositoryOf(place: Place, folder: string): Repository | undefined {
  const git = spawnSync("git", ["rev-parse", "--git-common-dir", "--show-prefix"], {
    cwd: folder,
    env: { PATH: place.env.PATH, HOME: place.home },
    encoding: "utf8",
  });
  if (git.status !== 0) return undefined;
  const [gitFolder = "", prefix = ""] = git.stdout.split("\n");
  return { gitFolder: resolve(folder, gitFolder), prefix };
}

/** Keeps files, named relative to the project, out of commits without touching a tracked `.gitignore`. */
export function ignoring(repository: Repository, files: string[]): Setting {
  const items = files.map((file) => `/${repository.prefix}${file}`.replaceAll(/[*?[\\]/g, "\\$&"));
  return { file: join(repository.gitFolder, "info", "exclude"), at: [], items };
}
