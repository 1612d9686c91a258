// Holds a command's connection while the owner is asked about it.

import { decide } from "../../policy/decide.ts";
import { addressOf } from "../../policy/net-pattern.ts";
import type { NetStep } from "../../policy/rule.ts";
import { Failure, tried } from "../../wire/result.ts";
import type { Command } from "../commands/command.ts";
import type { Gate } from "../gate.ts";
import { offerFor } from "../outside/offer.ts";
import type { Call } from "../record/calls.ts";
import { openRequest, viewRequest, withdraw } from "../requests.ts";

/** How often a held connection looks whether a new rule has settled it. */
const RECHECK_MS = 500;

/** Returns the reasons that the owner agreed to, which are none if a rule came first. A refusal throws. */
export async function holdFor(
  gate: Gate,
  command: Command,
  cwd: string,
  call: Call,
  step: NetStep,
): Promise<string[]> {
  command.over.throwIfAborted();
  const footing = gate.projects.enter(call);
  const summary = addressOf(step);
  const question = { summary, command: command.text, cwd, always: offerFor(footing.scope, [step]) };
  const reasons = openRequest(gate, footing, call, decide(footing.scope, [step]), {
    question,
    input: null,
    digest: null,
  });
  const request = gate.calls.get(call.id);
  if (request) gate.audience.get(command.call.id)?.asked?.(viewRequest(request));

  command.over.addEventListener("abort", () => {
    if (!tried(() => withdraw(gate, call, "its command ended"))) return;
    command.notes.add(
      `The owner had not yet answered about ${summary} when the command ended. Run it again, with no short time limit of its own.`,
    );
  });
  command.held.add(call.id);
  try {
    for (;;) {
      const { answer, result } = gate.calls.get(call.id) ?? {};
      if (answer === "approved") return reasons;
      if (result)
        throw new Failure("not_authorized", `${summary} was not reached. ${result.text.split("\n")[0]}`);
      const settled = decide(gate.projects.enter(call).scope, [step]).effect !== "ask";
      if (settled && withdraw(gate, call, "a rule now covers it")) return [];
      await gate.calls.changed(call.id, RECHECK_MS);
    }
  } finally {
    command.held.delete(call.id);
  }
}
