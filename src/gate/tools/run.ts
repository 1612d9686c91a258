import { z } from "zod";
import { LIMITS } from "../../base/limits.ts";
import { gitWrites } from "../../policy/git-commands.ts";
import type { Step } from "../../policy/rule.ts";
import { analyse } from "../../policy/shell.ts";
import { Failure } from "../../wire/result.ts";
import { basisOf } from "../commands/basis.ts";
import { launch } from "../commands/launch.ts";
import { lossesOf } from "../commands/losses.ts";
import { statOf } from "../files/resolve.ts";
import { locate } from "./target.ts";
import { pathInput, type Tool } from "./tool.ts";

const input = z.strictObject({
  command: z
    .string()
    .min(1)
    .refine((text) => !text.includes("\0") && text.isWellFormed(), "holds a NUL or half of a character"),
  cwd: pathInput.optional().describe("Default: the project. A cd does not last between calls."),
  timeoutMs: z
    .int()
    .min(1)
    .max(LIMITS.longestCommandMs)
    .optional()
    .describe("Default 10 minutes; none in the background."),
  background: z.boolean().optional().describe("Return at once with an id. Use this, not &, for servers."),
  reason: z.string().max(2000).optional().describe("Why, for the owner, should they be asked."),
});

export const run: Tool<z.infer<typeof input>> = {
  name: "run",
  description:
    "Run a bash command in a sandbox that holds the project, system tools and a private home and /tmp. It has no input and no terminal. A connection to a new domain waits for the owner. Long output keeps its start and end; wait reads the rest.",
  input,
  annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  async plan({ command, cwd = ".", timeoutMs, background = false, reason }, footing, gate) {
    const line = analyse(command);
    const folder = locate(footing.scope, await footing.workspace.tree().recent(), cwd);
    const job = {
      command,
      cwd: folder.real,
      background,
      timeoutMs: timeoutMs ?? (background ? undefined : LIMITS.commandMs),
      git: gitWrites(line),
    };
    const losses = await lossesOf(gate, footing, folder.real, line);
    return {
      summary: command,
      steps: [
        ...line.commands.map((words): Step => ({ kind: "run", words })),
        folder.step("read"),
        ...losses,
      ],
      stage() {
        if (!statOf(folder.real)?.isDirectory())
          throw new Failure("not_found", `${folder.name} is not a folder.\nPass another cwd.`);
        gate.backend();
        return {
          effect: "command",
          details: () => ({ command, cwd: folder.real, reason }),
          basis: () => basisOf(footing, folder.real, line),
          perform: (permit, call) => launch(gate, footing, permit, call, job),
        };
      },
    };
  },
};
