// What `write`, `edit` and `patch` share: changes are drafted in memory, then made as one transaction.
import { hash } from "node:crypto";
import { accessSync, constants, type Stats } from "node:fs";
import { dirname } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { decide, shown } from "../../policy/decide.ts";
import type { Scope } from "../../policy/scope.ts";
import { Failure } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { accessTo, aliasesOf } from "../files/guards.ts";
import { readWhole, tooLargeToEdit } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { applyChanges, countNewFolders, type FileChange, type FileState } from "../files/transaction.ts";
import type { Folder } from "../files/tree.ts";
import { abridge } from "../text/abridge.ts";
import { diffOf } from "../text/diff.ts";
import type { Target } from "./target.ts";
import type { Plan, Staged } from "./tool.ts";

export interface Draft {
  get(target: Target): FileState | undefined;
  set(target: Target, state: FileState | undefined): void;
}

interface Drafted {
  stats: Stats | undefined;
  before: FileState | undefined;
  after: FileState | undefined;
}

/** `work` drafts the changes to `targets` and returns what to tell the model. */
export function planChanges(
  scope: Scope,
  top: Folder,
  targets: Target[],
  work: (draft: Draft) => string,
): Plan {
  return {
    summary: [...new Set(targets.map(({ name }) => name))].join(", "),
    steps: targets.map((target) => target.step("write")),
    stage() {
      try {
        return stage(scope, top, work);
      } catch (error) {
        if (
          decide(
            scope,
            targets.map((target) => target.step("read")),
          ).effect === "allow"
        )
          throw error;
        // Why it does not apply would tell something of a file that needs leave to be read.
        return { effect: "none", basis: () => String(error), perform: () => Promise.reject(error) };
      }
    },
  };
}

function stage(scope: Scope, top: Folder, work: (draft: Draft) => string): Staged {
  const files = new Map<string, Drafted>();
  let budget: number = LIMITS.draftBytes;
  const spend = (state: FileState | undefined): void => {
    budget -= state?.bytes.length ?? 0;
    if (budget >= 0) return;
    throw new Failure(
      "too_large",
      `The files come to over ${LIMITS.draftBytes / 2 ** 20} MB, counted before and after the change.\nSplit the patch, or use run.`,
    );
  };
  const load = ({ real, name }: Target): Drafted => {
    const found = files.has(real) ? undefined : readWhole(real, name);
    const before = found && { bytes: found.bytes, mode: found.stats.mode & 0o7777 };
    spend(before);
    const file = files.get(real) ?? { stats: found?.stats, before, after: before };
    files.set(real, file);
    return file;
  };
  const text = work({
    get: (target) => load(target).after,
    set(target, state) {
      if (state && state.bytes.length > LIMITS.editableBytes) throw tooLargeToEdit(target.name);
      spend(state);
      load(target).after = state;
    },
  });

  const changes = [...files]
    .filter(([, { before, after }]) => before !== after)
    .map(([path, { stats, before, after }]): FileChange => {
      if (after) requireRoom(scope, path, stats, files);
      const inPlace = !!after && !!stats && mustStayOneFile(scope, top, path, stats);
      return { path, before, after, inPlace, newFolders: after ? countNewFolders(path) : 0 };
    });
  return {
    effect: "files",
    changes,
    details: () => ({ diff: abridge(changes.map((change) => describe(scope, change))) }),
    basis: () =>
      changes.map(({ path, before }) => [path, before?.mode, before && hash("sha256", before.bytes)]),
    perform(_permit, { id }) {
      applyChanges(id, changes);
      return { code: "ok", text };
    },
  };
}

/** Replacing a protected file would lift its guard in every sandbox that is running. */
function mustStayOneFile(scope: Scope, top: Folder, path: string, stats: Stats): boolean {
  if (stats.nlink > 1) return allNamesWritable(scope, top, stats);
  return accessTo(scope, path, false, aliasesOf(scope, top, path)) !== "write";
}

function describe(scope: Scope, { path, before, after }: FileChange): string {
  const name = shown(scope, path);
  const mode =
    after?.mode !== undefined && after.mode !== before?.mode
      ? `${visible(name)} gets mode ${after.mode.toString(8)}\n`
      : "";
  return mode + diffOf(name, before?.bytes, after?.bytes);
}

function requireRoom(
  scope: Scope,
  path: string,
  stats: Stats | undefined,
  files: Map<string, Drafted>,
): void {
  // Replacing a file needs leave only from its folder, but a read-only file is meant to stay as it is.
  if (stats) return accessSync(path, constants.W_OK);
  let above = dirname(path);
  while (!statOf(above) && !files.get(above)?.after) above = dirname(above);
  if (!statOf(above)?.isDirectory()) {
    throw new Failure(
      "conflict",
      `${shown(scope, above)} is a file, so nothing can go inside it.\nChoose another path.`,
    );
  }
}

/**
 * Hard links stay one file only if every name is the agent's to write. Otherwise this name gets a
 * file of its own, and a package store or a protected file keeps its content.
 */
function allNamesWritable(scope: Scope, top: Folder, { dev, ino, nlink }: Stats): boolean {
  let names = 0;
  const queue: [string, Folder][] = [[scope.root, top]];
  for (const [folderPath, folder] of queue) {
    for (const path of folder.files.map((name) => `${folderPath}/${name}`)) {
      const stats = statOf(path);
      if (stats?.ino !== ino || stats.dev !== dev) continue;
      if (decide(scope, [{ kind: "write", path }]).effect !== "allow") return false;
      if (++names === nlink) return true;
    }
    for (const [name, child] of folder.folders) queue.push([`${folderPath}/${name}`, child]);
  }
  return false;
}
