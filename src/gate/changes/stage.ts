// Edits that the host is about to make, as a call's plan holds them.
import { decide } from "../../policy/decide.ts";
import type { Scope } from "../../policy/scope.ts";
import { aliasFinder } from "../files/guards.ts";
import type { Folder } from "../files/tree.ts";
import type { Gate } from "../gate.ts";
import { isIndex } from "../git/state.ts";
import { abridge } from "../text/abridge.ts";
import type { Staged } from "../tools/tool.ts";
import { diffsOf, type Telling } from "./describe.ts";
import type { Edits } from "./transact.ts";

export function stageEdits(gate: Gate, scope: Scope, top: Folder, edits: Edits): Staged {
  const { changes } = edits;
  return {
    effect: "files",
    ...edits,
    details: () => ({
      diff: abridge([...diffsOf({ ...tellingOf(gate, scope, top), binaryToo: true }, changes)]),
    }),
    // Even `git status` rewrites the index. Whether anything else was staged, the plan itself shows.
    basis: () =>
      changes.map(({ path, before, after }) => [
        path,
        before?.mode,
        isIndex(path) || before?.content,
        after?.content,
      ]),
  };
}

/** What a rule keeps from agents stays out of diffs, under any of its names. */
export function tellingOf({ database }: Gate, scope: Scope, top: Folder): Telling {
  const aliasesOf = aliasFinder(scope, top, scope.root);
  const shows = (path: string): boolean =>
    decide(scope, [{ kind: "read", path, aliases: aliasesOf(path) }]).effect !== "deny";
  return { database, root: scope.root, shows };
}
