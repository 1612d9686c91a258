import { z } from "zod";
import type { Doubt } from "../../policy/decide.ts";
import { Failure } from "../../wire/result.ts";
import { catchUpFully } from "../changes/catch-up.ts";
import { type Change, SET_ASIDE } from "../changes/history.ts";
import { stageEdits } from "../changes/stage.ts";
import { planUndo } from "../changes/undo.ts";
import { kindIn, protectionOf } from "../files/protection.ts";
import { type Delta, isFolder } from "../files/state.ts";
import { gitFolderAround, isRef } from "../git/state.ts";
import { type Tool, WRITES } from "./tool.ts";

const input = z.strictObject({ id: z.string().max(64).describe("From a result's [change ID].") });

export const undo: Tool<z.infer<typeof input>> = {
  name: "undo",
  description:
    "Take back one of your own changes, whether a file tool or a command made it. Newer work is kept, or else nothing happens.",
  input,
  annotations: WRITES,
  async plan({ id }, footing, gate, { project, agent }) {
    const { scope, workspace } = footing;
    const { history } = gate.recorder;
    const change = history.get(id);
    if (change?.project !== project || change.agent !== agent)
      throw new Failure(
        "not_found",
        "You made no change with that id.\nEach result that changed files names its change.",
      );
    await catchUpFully(gate, footing);
    const top = await workspace.tree().recent();
    const { changes, text } = planUndo(gate, scope, change);
    const planned = history.end();

    // Whoever made a repository may take all of it away, with or without the commit grant.
    const removed = new Set(
      changes
        .filter(({ path, before, after }) => path.endsWith(".git") && isFolder(before) && !after)
        .map(({ path }) => path),
    );
    const judged = changes.filter(({ path }) => !removed.has(gitFolderAround(path)));
    const { stepOf } = protectionOf(scope, top);
    return {
      summary:
        change.tool === SET_ASIDE ? `what was set aside: ${change.summary}` : `${id} (${change.summary})`,
      steps: [...judged.map((each) => stepOf(each.path, kindIn(each))), ...doubtsAbout(change, judged)],
      stage() {
        if (history.end() !== planned)
          throw new Failure("conflict", "Another call has just changed the files.\nTry again.");
        return stageEdits(gate, scope, top, { changes, text });
      },
    };
  },
};

function doubtsAbout({ tool, summary }: Change, changes: Delta[]): Doubt[] {
  if (tool === SET_ASIDE)
    return [{ kind: "doubt", subject: "Keeping it", cause: "a command did it, and it was set aside" }];
  if (tool !== "run" || /\bgit\b/.test(summary) || !changes.some(({ path }) => isRef(path))) return [];
  const cause = "the command does not name git, so they may be commits that the owner made while it ran";
  return [{ kind: "doubt", subject: "Moving git's refs back", cause }];
}
