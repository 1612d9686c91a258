// Reads from a command's deltas which tracked files git meant to rewrite.
import { dirname, join } from "node:path";
import { type Delta, observe, type State } from "../files/state.ts";
import { gitFolderOf } from "./folder.ts";
import { stagedIn } from "./index-file.ts";
import { idOf } from "./objects.ts";
import { isIndex } from "./state.ts";

const MOVES_FILES = /\t(checkout|pull|merge|rebase|cherry-pick|revert|am)\b/;
/** What git leaves when a conflict stops it, before it has logged anything. */
const STOPPED = /\/((MERGE|CHERRY_PICK|REVERT|REBASE)_HEAD|AUTO_MERGE|SQUASH_MSG)$/;
/** Where the object id starts in what `stagedIn` gives. */
const ID_AT = 12;

/** The tracked files that differ after a switch, pull, merge or rebase, each with the id of what it should now hold. */
export function switchedFiles(
  root: string,
  deltas: readonly Delta[],
  bytesOf: (state: State | undefined) => Buffer | undefined,
): Map<string, string | undefined> {
  const switched = new Map<string, string | undefined>();
  for (const index of deltas.filter(({ path, before }) => before && isIndex(path))) {
    const folder = dirname(index.path);
    const checkout = [root, dirname(folder)].find((each) => gitFolderOf(each) === folder);
    const log = deltas.find(({ path }) => path === `${folder}/logs/HEAD`);
    const logged = bytesOf(log?.after)?.subarray(log?.before?.size).toString() ?? "";
    const stopped = deltas.some(({ path, after }) => after && dirname(path) === folder && STOPPED.test(path));
    if (checkout === undefined || !(stopped || MOVES_FILES.test(logged))) continue;
    const [was, is] = [index.before, index.after].map(bytesOf).map((bytes) => bytes && stagedIn(bytes));
    for (const name of was && is ? new Set([...was.keys(), ...is.keys()]) : []) {
      const id = is?.get(name)?.slice(ID_AT);
      if (was?.get(name)?.slice(ID_AT) !== id) switched.set(join(checkout, name), id);
    }
  }
  return switched;
}

/** Whether a path holds the blob `id`, give or take line endings. With no id, whether it is gone. */
export function holdsBlob(path: string, id: string | undefined): boolean {
  const text = observe(path)?.bytes?.toString("latin1");
  if (text === undefined || id === undefined) return text === id;
  return [text, text.replaceAll("\r\n", "\n")].some(
    (each) => idOf("blob", Buffer.from(each, "latin1"), id) === id,
  );
}
