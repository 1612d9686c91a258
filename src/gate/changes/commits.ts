// Has git's commits looked at whenever refs have moved, so that it is known who made each.
import { Turns } from "../../base/turns.ts";
import type { Policy } from "../../policy/schema.ts";
import type { Gate } from "../gate.ts";
import { type Repository, sight } from "../git/sightings.ts";
import { isRef, ownGitFolders } from "../git/state.ts";
import type { Footing } from "../projects.ts";
import { catchUp, snapshotsOf } from "./catch-up.ts";
import { pathToRow } from "./rows.ts";

/** Worktrees share their commits, so one sighting goes at a time. */
const turns = new Turns();
/** How far the history is known to hold no move of a ref. Under another policy, refs may not have been recorded. */
const calm = new WeakMap<Policy, Map<string, number>>();

export function checkoutOf({ database }: Gate, { scope }: Footing): Repository {
  return { database, root: scope.root, home: scope.home };
}

/** Call it after catching up, before and after anything that can write to git. A doubtful commit counts as a command's. */
export async function sightCommits(gate: Gate, footing: Footing, pushed = false): Promise<void> {
  const [folder] = ownGitFolders(footing.scope);
  if (folder === undefined) return;
  const { database, recorder } = gate;
  const known = calm.get(footing.policy) ?? new Map<string, number>();
  calm.set(footing.policy, known);
  const movesSince = (seq: number): { called: boolean }[] =>
    recorder.history
      .writesSince(seq, folder)
      .filter(({ path }) => isRef(path) || path.endsWith("/MERGE_HEAD"));

  await turns.take(async () => {
    const since = known.get(folder);
    if (!pushed && since !== undefined && movesSince(since).length === 0)
      return void known.set(folder, recorder.history.end());
    const last = database.get<{ seq: number }>(
      "SELECT seq FROM sighted_up_to WHERE folder = ?",
      pathToRow(folder),
    );
    const doubtful = (): boolean =>
      recorder.isWritable(`${folder}/refs`) || movesSince(last?.seq ?? 0).some(({ called }) => called);
    if (!doubtful()) {
      for (const snapshot of snapshotsOf(gate, footing)) await snapshot.sweep(`${folder}/refs`);
      await catchUp(gate, footing);
    }
    const seq = recorder.history.end();
    await sight(checkoutOf(gate, footing), pushed ? "push" : doubtful() ? "command" : "owner");
    database.quickly(() =>
      database.run("INSERT OR REPLACE INTO sighted_up_to VALUES (?, ?)", pathToRow(folder), seq),
    );
    known.set(folder, seq);
  });
}
