import { z } from "zod";
import { decide, type Deed } from "../../policy/decide.ts";
import { addressOf, isSocket, type NetPattern, parseNetPattern } from "../../policy/net-pattern.ts";
import { withHome } from "../../policy/path-pattern.ts";
import { allowing } from "../../policy/scope.ts";
import { projectOf } from "../../wire/names.ts";
import { Failure, messageOf, withNotes } from "../../wire/result.ts";
import { stepTo } from "../network/clearance.ts";
import { forwardPorts } from "../network/services.ts";
import { saveRules, sessionTerm } from "../policy/rules.ts";
import type { Tool } from "./tool.ts";

const input = z.strictObject({
  to: z.string().min(1).max(300).describe("HOST:PORT, such as localhost:5432, or a Unix socket's path."),
  reason: z.string().trim().min(1).max(2000).describe("Why, for the owner."),
});

export const access: Tool<z.infer<typeof input>> = {
  name: "access",
  description: "Ask the owner to let commands reach a service of theirs, such as a database.",
  input,
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: true },
  async plan({ to, reason }, { scope, workspace }, gate, caller) {
    const { host, port = 443 } = serviceIn(to);
    const step = stepTo({ host: withHome(host, scope.home), port });
    const address = addressOf(step);
    const pattern = `net(${address})`;
    const named = scope.rules.net.some((rule) => rule.names === step.host && rule.port === port);
    const granted = decide(allowing(scope, [pattern]), [step]);
    const question: Deed = {
      kind: "doubt",
      subject: `Opening ${address} to commands`,
      cause: "undo does not cover what they do there. A yes lasts for this agent's session",
    };
    const later = granted.effect === "ask" ? ["The owner is still asked when a command connects."] : [];
    return {
      summary: address,
      steps: granted.effect === "deny" ? [step] : named ? [] : [question],
      stage: () => ({
        effect: "command",
        details: () => ({
          reason,
          always: granted.effect === "allow" ? { rules: [pattern], files: [] } : undefined,
        }),
        basis: () => address,
        async perform() {
          await workspace.sandbox(gate.backend);
          const { forwards } = workspace;
          if (!forwards)
            throw new Failure(
              "unavailable",
              "This sandbox cannot forward a port.\nCall run with outside: true.",
            );
          if (!named)
            saveRules(gate, projectOf(caller.project), [
              { effect: "allow", pattern, except: [], ...sessionTerm(gate, caller) },
            ]);
          const failures = await forwardPorts(gate, caller, gate.projects.enter(caller).scope, forwards);
          return {
            code: "ok",
            text: withNotes(`New commands can reach ${address}.`, [...later, ...failures]),
          };
        },
      }),
    };
  },
};

function serviceIn(text: string): NetPattern {
  try {
    const service = parseNetPattern(
      text
        .trim()
        .replace(/^net\((.*)\)$/, "$1")
        .replace(/^\d+$/, "localhost:$&"),
    );
    if (service.host.startsWith("*") || (service.port === undefined && !isSocket(service.host)))
      throw new Error("name one host and its port");
    return service;
  } catch (error) {
    throw new Failure(
      "invalid_input",
      `That is no service: ${messageOf(error)}.\nWrite it as in localhost:5432.`,
    );
  }
}
