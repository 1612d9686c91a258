import { z } from "zod";
import { LIMITS } from "../../base/limits.ts";
import type { Deed } from "../../policy/decide.ts";
import { withHome } from "../../policy/path-pattern.ts";
import { gitWrites } from "../../policy/git-commands.ts";
import { shown } from "../../policy/paths.ts";
import { analyse } from "../../policy/shell/analyse.ts";
import type { Question } from "../../wire/api.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import { refuseBrokeredPush } from "../broker/push.ts";
import { basisOf } from "../commands/basis.ts";
import { launch } from "../commands/launch.ts";
import { lossesOf } from "../commands/losses.ts";
import { statOf, under } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { changesSinceBound } from "../outside/bindings.ts";
import { outsetOf } from "../outside/environment.ts";
import { basisOutside, inspect, type Inspection } from "../outside/inspect.ts";
import { lookFrom, stepTo } from "../outside/look.ts";
import { stepsBehind } from "../packages/steps.ts";
import type { Footing } from "../projects.ts";
import { abridge } from "../text/abridge.ts";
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
  outside: z
    .boolean()
    .optional()
    .describe(
      "Run on the real machine, for what needs it (docker, kubectl). Keep the line plain; the owner may be asked.",
    ),
  reason: z.string().max(2000).optional().describe("Why, for the owner, should they be asked."),
});

export const run: Tool<z.infer<typeof input>> = {
  name: "run",
  description:
    "Run a bash command in a sandbox that holds the project, system tools and a private home and /tmp. It has no input and no terminal. A connection to a new domain waits for the owner. Long output keeps its start and end; wait reads the rest.",
  input,
  annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  async plan({ command, cwd = ".", timeoutMs, background = false, outside, reason }, footing, gate) {
    const noSandbox = whyNoSandbox(gate);
    const look = outside || noSandbox ? await lookFrom(gate, footing) : undefined;
    const { scope, workspace } = footing;
    const start =
      (look && stepTo(look, "read", under(scope.root, withHome(cwd, scope.home)))) ??
      locate(scope, await workspace.tree().recent(), cwd).step("read");
    const folder = start.path.replace(/(?<=.)\/$/, "");
    const line = analyse(command, outsetOf(footing, folder));
    const inspection = look && (await inspect(gate, footing, look, line, noSandbox));
    const commands = inspection
      ? [inspection]
      : line.calls.map(({ fields }): Deed => ({ kind: "run", fields }));
    return {
      summary: command,
      cwd: folder,
      inspection,
      steps: [
        ...commands,
        ...(await stepsBehind(footing, line, inspection !== undefined)),
        start,
        ...(await lossesOf(gate, footing, line)),
      ],
      stage() {
        if (!statOf(folder)?.isDirectory())
          throw new Failure("not_found", `${shown(scope, folder)} is not a folder.\nPass another cwd.`);
        if (!inspection) refuseBrokeredPush(footing, line);
        const job = {
          command,
          script: inspection && line.script,
          cwd: folder,
          background,
          timeoutMs: timeoutMs ?? (background ? undefined : LIMITS.commandMs),
          git: gitWrites(line),
          inspection,
        };
        return {
          effect: "command",
          details: () => ({
            command,
            cwd: folder,
            reason,
            ...(inspection && detailsOutside(gate, footing, inspection)),
          }),
          basis: () => [basisOf(footing, folder, line), inspection && basisOutside(inspection)],
          perform: (permit, call) => launch(gate, footing, permit, call, job),
        };
      },
    };
  },
};

/** Where there is no sandbox, every command counts as one that leaves it. */
function whyNoSandbox(gate: Gate): string | undefined {
  try {
    gate.backend();
    return undefined;
  } catch (error) {
    return `${messageOf(error).replace("\n", " ")}.`;
  }
}

function detailsOutside(gate: Gate, { scope }: Footing, inspection: Inspection): Partial<Question> {
  const { security, ask, askFallback } = scope.outside;
  const paths = inspection.programs.flatMap(({ role, executable }) =>
    role === "mention" ? [] : (executable?.entry ?? []),
  );
  return {
    outside: { security, ask, askFallback, programs: [...new Set(paths)] },
    diff: abridge(changesSinceBound(gate, scope, inspection)) || undefined,
  };
}
