import { z } from "zod";
import { rewriteBytes } from "../text/edit.ts";
import { planChanges } from "./draft.ts";
import { locate } from "./target.ts";
import { fileInput, type Tool, WRITES } from "./tool.ts";

const input = z.strictObject({ path: fileInput, content: z.string() });

export const write: Tool<z.infer<typeof input>> = {
  name: "write",
  description:
    "Create a file, with any folders that it needs, or replace all of its content. To change part of a file, use edit.",
  input,
  annotations: { ...WRITES, idempotentHint: true },
  async plan({ path, content }, { scope, workspace }, gate) {
    const top = await workspace.tree().fresh();
    const target = locate(scope, top, path);
    return planChanges(gate, scope, top, [target], (draft) => {
      const before = draft.get(target);
      const bytes = rewriteBytes(target.name, before?.bytes, content);
      draft.set(target, { bytes, mode: before?.mode });
      return `${before ? "Replaced" : "Created"} ${target.name} (${bytes.length} bytes).`;
    });
  },
};
