// `wait` and `stop` concern calls that were judged already, so no rule governs them.
import { z } from "zod";
import { Failure, type Result } from "../../wire/result.ts";
import { collect, type Attendance } from "../collect.ts";
import type { Gate } from "../gate.ts";
import type { Caller, CallRecord } from "../record/calls.ts";
import { cancel } from "../requests.ts";
import { type Listing, READS } from "./tool.ts";

export interface FollowUp<Input = unknown> extends Listing<Input> {
  follow(input: Input, caller: Caller, attendance: Attendance, gate: Gate): Promise<Result>;
}

const id = z.string().max(64);
const waitInput = z.strictObject({
  id,
  offset: z.int().min(0).optional().describe("Read a command's cut output from this byte."),
});
const stopInput = z.strictObject({ id });

export const wait: FollowUp<z.infer<typeof waitInput>> = {
  name: "wait",
  description:
    "Collect the result of a pending call, or new output from a running command. While the answer is pending, call it again; do not repeat the original call.",
  input: waitInput,
  annotations: READS,
  async follow(input, caller, attendance, gate) {
    const call = own(gate, caller, input.id);
    if (input.offset === undefined) return collect(gate, call.id, attendance, "news");
    const page = gate.commands.page(call.id, input.offset);
    if (page) return { code: "ok", id: call.id, ...page };
    throw new Failure(
      "not_found",
      `No further output of ${call.id} is kept.\nCall wait without offset for its result.`,
    );
  },
};

export const stop: FollowUp<z.infer<typeof stopInput>> = {
  name: "stop",
  description: "End a running command and everything that it started, or withdraw a pending call.",
  input: stopInput,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  async follow(input, caller, attendance, gate) {
    const call = own(gate, caller, input.id);
    if (await cancel(gate, call, "the agent stopped it"))
      return { code: "ok", id: call.id, text: "Withdrawn. It did not run." };
    return collect(gate, call.id, attendance, "news");
  },
};

function own(gate: Gate, { project, agent }: Caller, wanted: string): CallRecord {
  const mine = (call: CallRecord): boolean => call.project === project && call.agent === agent;
  const call = gate.calls.get(wanted);
  if (call && mine(call)) return call;
  const open = gate.calls
    .open()
    .filter(mine)
    .map((each) => `${each.id} (${gate.commands.get(each.id)?.text.slice(0, 60) ?? each.tool})`);
  throw new Failure(
    "not_found",
    `You have no call with that id.\nYour unfinished calls: ${open.join(", ") || "none"}.`,
  );
}
