// Looks at the owner's files and remembers where, so that what was concluded can be kept until one of them changes.
import { readdirSync, readFileSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { realPath, statOf, versionOf } from "../files/resolve.ts";
import { textOf } from "../text/encoding.ts";

export interface Sightings {
  stat(path: string): Stats | undefined;
  /** The names in a folder; none if it is absent. */
  names(folder: string): string[];
  /** A small file of settings, which may be a link into the owner's dotfiles. Empty if it is absent. */
  text(path: string): string;
  changed(): boolean;
}

export function startSightings(): Sightings {
  const versions = new Map<string, string>();
  /** An absent path is watched through the folder that would gain it, which many of them share. */
  function stat(path: string): Stats | undefined {
    if (versions.has(path)) return statOf(path);
    const version = versionOf([path]);
    const stats = statOf(path);
    if (stats) versions.set(path, version);
    else if (path !== "/") stat(tried(() => realPath(dirname(path))) ?? dirname(path));
    return stats;
  }
  return {
    stat,
    names: (folder) => (stat(folder)?.isDirectory() && tried(() => readdirSync(folder).toSorted())) || [],
    text(path) {
      const stats = stat(path)?.isSymbolicLink() ? tried(() => stat(realPath(path))) : statOf(path);
      if (!stats?.isFile() || stats.size > LIMITS.toolSettingsBytes) return "";
      return tried(() => textOf(readFileSync(path))) ?? "";
    },
    changed: () => versions.entries().some(([path, version]) => versionOf([path]) !== version),
  };
}
