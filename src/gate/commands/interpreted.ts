// The files that a command runs: its script or Makefile, and the shell scripts that those start in turn.
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { scriptsOf } from "../../policy/programs/scripts.ts";
import { type Field, wildcardOf } from "../../policy/shell/field.ts";
import type { ShellCall } from "../../policy/shell/line.ts";
import { tried } from "../../wire/result.ts";
import { type Expander, globExpander, pathsOf } from "../files/glob.ts";
import { readWhole } from "../files/open.ts";
import { dependsOnProcess, realEntry, realPath, statOf, under } from "../files/resolve.ts";
import { reachOf } from "../git/hook-scripts.ts";
import { follow } from "../packages/follow.ts";
import { upFrom } from "../packages/workspace.ts";

export interface Interpreted {
  /** Those that are absent too, if they would be read once they were made. */
  paths: Set<string>;
  /** Wildcards for the files that would join them. */
  joining: string[];
  /** Whether none is left out: for being named only at run time, coming from the input, or being too much to follow. */
  complete: boolean;
}

interface Search extends Interpreted {
  root: string;
  expand: Expander;
}

/** The words of a Makefile that may be paths. */
const IN_RECIPE = /(?<![\w./$)}*])[\w.][\w./*-]{0,200}/g;
const MORE_RECIPES = /^ *-?s?include[ \t]+(.*)|[ \t]-C[ \t]*([\w./-]+)/gm;
const RECIPES = /\/(\w*makefile|\.?justfile|[^/]*\.mk)$/i;
const MOST_FOLDERS = 64;

export function interpretedBy(root: string, call: ShellCall): Interpreted {
  const search: Search = {
    root,
    paths: new Set(),
    joining: [],
    complete: true,
    expand: globExpander(),
  };
  // A loop of links throws.
  const searched = tried(() => addLaunching(search, call)) ?? false;
  return {
    paths: search.paths,
    joining: search.joining,
    complete: searched && search.complete && !search.expand.spent,
  };
}

/** The command, and what it sets off through package scripts. */
function addLaunching(search: Search, call: ShellCall): boolean {
  const told = addCall(search, call);
  const { calls, manifests, complete } = follow(search.root, [call]);
  for (const path of manifests) addFile(search, path, search.root);
  for (const each of calls) addCall(search, each.call);
  return told && complete;
}

/** Returns whether the command's own words tell all of its files. */
function addCall(search: Search, { fields, folders }: Pick<ShellCall, "fields" | "folders">): boolean {
  const { files, implied, folders: moves } = scriptsOf(fields);
  const own = fields.slice(0, 1).filter(({ text }) => text.includes("/"));
  const relative = implied.length > 0 || [...own, ...files].some(({ text }) => !text.startsWith("/"));
  if (moves.length > MOST_FOLDERS) return false;
  // Each `-C` starts from the one before it.
  const starts = moves.reduce(
    (bases, move) =>
      [...bases, ...pathsOf(search.expand, move, bases).filter((path) => statOf(`${path}/`))].slice(
        0,
        MOST_FOLDERS,
      ),
    folders.filter((folder) => folder !== undefined),
  );
  for (const folder of starts) {
    for (const file of [...own, ...files]) addNamed(search, file, folder);
    // To node, `build` can be `build.js`.
    for (const file of files.filter(({ text }) => !/\.\w+$/.test(text)))
      addNamed(search, { ...file, text: `${file.text}.*`, glob: true }, folder);
    for (const above of implied.length > 0 ? upFrom(search.root, realPath(folder)) : [])
      for (const text of implied) addNamed(search, { text, glob: true }, above);
  }
  const unknown = [...files, ...moves].some(({ text, open }) => open ?? text === "-");
  return !unknown && !(relative && folders.includes(undefined));
}

function addNamed(search: Search, file: Field, folder: string): void {
  if (file.glob && wildcardOf(file.text).includes("*"))
    search.joining.push(wildcardOf(under(folder, file.text)));
  for (const path of pathsOf(search.expand, file, [folder])) addFile(search, path, folder);
}

function addFile(search: Search, typed: string, folder: string, isRecipes = false): void {
  const [path, real] = [realEntry(typed), realPath(typed)];
  if (search.paths.has(path)) return;
  if (search.paths.size >= LIMITS.boundFiles || dependsOnProcess(typed))
    return void (search.complete = false);
  search.paths.add(path).add(real);
  if (statOf(real)?.isDirectory()) {
    for (const text of ["*", ".*"]) addNamed(search, { text, glob: true }, real);
    return;
  }
  const text = textAt(real);
  if (isRecipes || RECIPES.test(path)) addRecipes(search, text, folder);
  else if (isScript(path, text)) {
    search.complete &&= text.length <= LIMITS.commandBytes || !/^(?!#!)|^#!.*sh\b/.test(text.slice(0, 200));
    for (const each of reachOf([path], search.root, () => {}, folder).files) search.paths.add(each);
  }
}

/** What the recipes build is left out, or every build would ask again. */
function addRecipes(search: Search, text: string, folder: string): void {
  for (const [, included = "", inner] of text.matchAll(MORE_RECIPES)) {
    if (inner) addCall(search, { fields: [{ text: "make" }], folders: [under(folder, inner)] });
    for (const word of included.split(/\s+/).filter((each) => /^[\w./*-]+$/.test(each)))
      for (const path of search.expand(folder, word)) addFile(search, path, folder, true);
  }
  for (const word of new Set(text.match(IN_RECIPE))) {
    const path = under(folder, word);
    const stats = /[./]/.test(word) && isWithin(search.root, path) ? statOf(path) : undefined;
    if (stats && !stats.isDirectory() && isScript(path, stats.mode & 0o100 ? textAt(realPath(path)) : ""))
      addFile(search, path, folder);
  }
}

function textAt(real: string): string {
  const small = (statOf(real)?.size ?? Infinity) <= LIMITS.policyBytes;
  return (small && tried(() => readWhole(real, real))?.bytes.toString()) || "";
}

function isScript(path: string, text: string): boolean {
  return /\.(sh|bash|mk)$/.test(path) || text.startsWith("#!");
}
