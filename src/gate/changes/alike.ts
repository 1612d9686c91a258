import type { Database } from "../../base/database.ts";
import { sameContent, type State } from "../files/state.ts";
import { sameStaged } from "../git/index-file.ts";
import { packsNothing } from "../git/packed-refs.ts";
import { isIndex } from "../git/state.ts";
import { fileBytesOf } from "./blobs.ts";

/** Whether two states of a path say the same. Even `git status` rewrites the index, with nothing new staged. */
export function alike(database: Database, path: string, a: State | undefined, b: State | undefined): boolean {
  if (sameContent(a, b)) return true;
  // Deleting any ref makes git write this file.
  const packed = !a && path.endsWith("/packed-refs") ? fileBytesOf(database, b) : undefined;
  if (packed) return packsNothing(packed);
  if (!a || !b || !isIndex(path)) return false;
  const [was, is] = [a, b].map((state) => fileBytesOf(database, state));
  return was !== undefined && is !== undefined && sameStaged(was, is);
}
