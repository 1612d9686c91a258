// What the shell would make of a word with wildcards in it.
import { readdirSync } from "node:fs";
import { normalize, resolve } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { fits } from "../../policy/wildcard.ts";
import { tried } from "../../wire/result.ts";
import { statOf } from "./resolve.ts";

/** `?` and `[…]` are read as `*`, which finds all that the shell would and never backtracks. */
export function wildcardOf(glob: string): string {
  return glob.replace(/\?|\[[^[\]]+\]/g, "*");
}

/** All the words that one expander is given share one budget of names. */
export function globExpander(): (base: string, word: string) => string[] {
  let budget: number = LIMITS.globNames;
  const matchesIn = (folder: string, part: string): string[] => {
    const pattern = wildcardOf(part);
    const names = pattern.includes("*") && budget > 0 ? namesIn(folder).slice(0, budget) : [];
    budget -= names.length;
    return names.filter((name) => fits(pattern, name) && (part.startsWith(".") || !name.startsWith(".")));
  };
  return (base, word) => {
    if (!/[*?[]/.test(word)) return [resolve(base, word)];
    let paths = [word.startsWith("/") ? "/" : base];
    for (const part of normalize(word).split("/")) {
      paths = paths
        .flatMap((path) => [part, ...matchesIn(path, part)].map((name) => resolve(path, name)))
        .filter((path) => statOf(path));
    }
    return paths;
  };
}

function namesIn(folder: string): string[] {
  return tried(() => readdirSync(folder))?.toSorted() ?? [];
}
