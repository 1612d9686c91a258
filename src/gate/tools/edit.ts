import { z } from "zod";
import { missing } from "../files/open.ts";
import { editBytes } from "../text/edit.ts";
import { planChanges } from "./draft.ts";
import { locate } from "./target.ts";
import { fileInput, type Tool, WRITES } from "./tool.ts";

const input = z.strictObject({
  path: fileInput,
  old: z.string().describe("The exact text to replace, with enough around it to be unique."),
  new: z.string().describe("Written literally."),
  all: z.boolean().optional().describe("Replace every occurrence."),
});

export const edit: Tool<z.infer<typeof input>> = {
  name: "edit",
  description:
    "Replace text in a file. Every other byte is kept, and so are the file's encoding and line endings.",
  input,
  annotations: WRITES,
  async plan({ path, ...change }, { scope, workspace }, gate) {
    const top = await workspace.tree().fresh();
    const target = locate(scope, top, path);
    return planChanges(gate, scope, top, [target], (draft) => {
      const before = draft.get(target);
      if (!before) throw missing(target.name);
      const { bytes, lines } = editBytes(target.name, before.bytes, change);
      draft.set(target, { ...before, bytes });
      return `Edited ${target.name} ${lines.length === 1 ? `at line ${lines[0]}` : `in ${lines.length} places`}.`;
    });
  },
};
