// The owner's answers.
import type { RequestView } from "../wire/api.ts";
import { projectOf } from "../wire/names.ts";
import { Failure } from "../wire/result.ts";
import { resume } from "./call.ts";
import type { Gate } from "./gate.ts";
import { saveRule } from "./policy/rules.ts";
import type { CallRecord } from "./record/calls.ts";
import { expireRequests, refuse, viewRequest } from "./requests.ts";

/** The reply waits this long for the outcome, so that the owner sees at once what a quick call came to. */
const OUTCOME_MS = 500;

export async function approve(gate: Gate, id: string, always: boolean): Promise<RequestView> {
  const request = unanswered(gate, id);
  const pattern = request.question?.always;
  const project = projectOf(request.project);
  if (always && pattern === undefined) {
    throw new Failure(
      "conflict",
      `No rule that could be saved would end this question, because an ask rule wins over it.\nApprove it once, or see: interlock rule list --project ${project}`,
    );
  }
  // While the policy is broken the call could only fail, so the request stays open.
  gate.projects.enter(request);
  if (always && pattern) saveRule(gate, { effect: "allow", pattern, except: [], project });
  gate.calls.answer(request, "approved");
  // A held connection has no input, and goes on by itself.
  if (request.input !== null) void resume(gate, request);

  const deadline = AbortSignal.timeout(OUTCOME_MS);
  while (!deadline.aborted && !gate.calls.get(id)?.result) await gate.calls.changed(id, OUTCOME_MS, deadline);
  return viewRequest(gate.calls.get(id) ?? request);
}

export function deny(gate: Gate, id: string, note: string | undefined): RequestView {
  const request = unanswered(gate, id);
  refuse(gate, request, note);
  return viewRequest(gate.calls.get(id) ?? request);
}

function unanswered(gate: Gate, id: string): CallRecord {
  expireRequests(gate);
  const request = gate.calls.get(id);
  if (!request?.question)
    throw new Failure("not_found", `There is no request ${id}.\nSee: interlock approvals`);
  if (request.state === "asked") return request;
  const code = request.answer === "expired" ? "expired" : "conflict";
  throw new Failure(
    code,
    `Request ${id} is closed: it was ${request.answer}.\nSee what came of it: interlock audit --call ${id}`,
  );
}
