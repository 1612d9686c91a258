import type { Database } from "../../base/database.ts";
import { isFile, isKept, sameContent, type State } from "../files/state.ts";
import { sameStaged } from "../git/index-file.ts";
import { packsNothing } from "../git/packed-refs.ts";
import { isIndex } from "../git/state.ts";
import { bytesOf } from "./blobs.ts";

/** Whether two states of a path say the same. Even `git status` rewrites the index, with nothing new staged. */
export function alike(database: Database, path: string, a: State | undefined, b: State | undefined): boolean {
  if (sameContent(a, b)) return true;
  // Deleting any ref makes git write this file.
  if (!a && b && isKept(b) && isFile(b) && path.endsWith("/packed-refs"))
    return packsNothing(bytesOf(database, b));
  if (!a || !b || !isIndex(path) || ![a, b].every((state) => isFile(state) && isKept(state))) return false;
  return sameStaged(bytesOf(database, a), bytesOf(database, b));
}
