// Watches over a command while it runs, for what cannot wait until it has ended.
import { setTimeout as sleep } from "node:timers/promises";
import { isProtected } from "../../policy/decide.ts";
import { inRepositorySettings, nameInRepository } from "../../policy/git-paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Command } from "../commands/command.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { inOwnRepository } from "../git/state.ts";
import type { Footing } from "../projects.ts";
import { catchUp, snapshotsOf, SWEEP_SHARE } from "./catch-up.ts";
import { canWrite, type Work } from "./recorder.ts";
import { setAside } from "./set-aside.ts";
import { offencesOf } from "./vet.ts";

const LOOK_MS = 1000;

/**
 * A background command may run for days, so its protected files are vetted as they come. Of a foreground
 * command's, only the repository's own settings are: a shell prompt is enough to run what they name.
 */
export function keepVigil(gate: Gate, footing: Footing, work: Work, command: Command): () => Promise<void> {
  const { scope, workspace } = footing;
  const urgent = (path: string): boolean =>
    work.background || (inOwnRepository(scope, path) && inRepositorySettings(nameInRepository(scope, path)));
  const matters = (path: string): boolean =>
    urgent(path) && canWrite(work, path) && (isProtected(scope, path) || statOf(path)?.isFile() === false);
  const taken = new Set<string>();

  async function look(): Promise<void> {
    gate.recorder.keepAlive(work);
    if (!work.background && !scope.grants.includes("commit")) return;
    const found = await Promise.all(snapshotsOf(gate, footing).map((snapshot) => snapshot.mayFind(matters)));
    // Another call's catching up may have recorded it already.
    if (found.includes(true)) await catchUp(gate, footing);
    if (looked === (looked = gate.recorder.history.endOf(work.id))) return;
    const offences = (await offencesOf(gate, footing, work)).filter(({ path }) => urgent(path));
    if (offences.some(({ path }) => taken.has(path)))
      command.stop({ code: "conflict", why: "it wrote a protected file again", atOnce: true });
    for (const { path } of offences) taken.add(path);
    for (const note of await setAside(gate, footing, work, offences)) command.notes.add(note);
  }
  let looked = 0;

  async function lookUntilOver(): Promise<void> {
    for (let wait = LOOK_MS; await sleep(wait, true, { signal: command.over }).catch(() => false);) {
      const began = Date.now();
      await look().catch((error: unknown) => {
        gate.log.error({ err: error }, "vigil failed");
        command.stop({ code: "conflict", why: "what it changes could no longer be checked", atOnce: true });
      });
      wait = Math.max(LOOK_MS, Math.min(Date.now() - began, LOOK_MS) * SWEEP_SHARE);
    }
  }

  function onTouch(path: string): void {
    if (isWithin(scope.root, path) || inOwnRepository(scope, path) || !canWrite(work, path)) return;
    command.notes.add("It wrote outside the project, where undo does not reach.");
  }
  workspace.on("touch", onTouch);
  const looking = lookUntilOver();
  return async () => {
    await looking;
    await workspace.watching.barrier();
    workspace.off("touch", onTouch);
  };
}
