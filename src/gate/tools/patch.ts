import { z } from "zod";
import { Failure } from "../../wire/result.ts";
import { missing } from "../files/open.ts";
import { statOf } from "../files/resolve.ts";
import { type FilePatch, parsePatch } from "../text/patch.ts";
import { type Draft, planChanges } from "./draft.ts";
import { locate, type Target } from "./target.ts";
import { fileInput, parseInput, type Tool, WRITES } from "./tool.ts";

const input = z.strictObject({
  patch: z.string().describe("A unified diff, or a block from *** Begin Patch to *** End Patch."),
});

interface Located {
  file: FilePatch;
  from: Target | undefined;
  to: Target | undefined;
}

export const patch: Tool<z.infer<typeof input>> = {
  name: "patch",
  description: "Add, change, move and delete several files as one unit: all of it applies, or none.",
  input,
  annotations: WRITES,
  async plan(args, { scope, workspace }, gate) {
    const files = parsePatch(args.patch);
    const top = await workspace.tree().fresh();
    const find = (path: string | undefined): Target | undefined =>
      path === undefined ? undefined : locate(scope, top, parseInput({ ...patch, input: fileInput }, path));
    const located = files.map((file) => ({ file, from: find(file.from), to: find(file.to) }));
    const targets = located.flatMap(({ from, to }) => [from, to]).filter((target) => target !== undefined);
    return planChanges(gate, scope, top, targets, (draft) =>
      located.map((each) => applyOne(draft, each)).join("\n"),
    );
  },
};

function applyOne(draft: Draft, { file, from, to }: Located): string {
  const before = from && draft.get(from);
  if (from && !before) throw missing(from.name);
  const leaves = from && from.real !== to?.real;
  if (leaves && statOf(from.typed)?.isSymbolicLink()) {
    throw new Failure("invalid_input", `${file.from} is a symbolic link.\nMove or delete it with run.`);
  }
  if (to && to.real !== from?.real && draft.get(to)) {
    throw new Failure(
      "conflict",
      `${to.name} already exists.\nChange it, delete it first, or choose another name.`,
    );
  }
  const bytes = file.apply(before?.bytes ?? Buffer.alloc(0));
  if (leaves) draft.set(from, undefined);
  if (!to) return `Deleted ${from?.name}.`;
  draft.set(to, { bytes, mode: modeFor(before?.mode, file.executable) });
  return leaves ? `Moved ${from.name} to ${to.name}.` : `${from ? "Changed" : "Added"} ${to.name}.`;
}

function modeFor(mode: number | undefined, executable: boolean | undefined): number | undefined {
  if (mode === undefined) return executable ? 0o755 : undefined;
  if (executable === undefined) return mode;
  return executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}
