// The call path: validate → decide → (ask) → recheck → record → perform → record.
import { hash } from "node:crypto";
import { decide, type Permit, type Verdict } from "../policy/decide.ts";
import { Failure, type Result } from "../wire/result.ts";
import { attend, type Attendance } from "./collect.ts";
import { failed } from "./failures.ts";
import type { Gate } from "./gate.ts";
import type { Footing } from "./projects.ts";
import { type Call, type Caller, type CallRecord, type Judged, newId } from "./record/calls.ts";
import { openRequest } from "./requests.ts";
import { parseInput, type Plan, type Staged } from "./tools/tool.ts";
import { TOOLS } from "./tools/tools.ts";

export interface ToolRequest extends Attendance {
  tool: string;
  input: unknown;
  /** The sender's own name for the call, which makes it safe to send again. */
  key?: string | undefined;
}

interface Prepared {
  footing: Footing;
  plan: Plan;
  verdict: Verdict & Judged;
}

export async function call(gate: Gate, caller: Caller, request: ToolRequest): Promise<Result> {
  const made: Call = { id: newId(), ...caller, tool: request.tool.slice(0, 64), key: request.key };
  let prepared: Prepared | undefined;
  try {
    const tool = TOOLS.find(({ name }) => name === request.tool);
    if (tool && "follow" in tool)
      return await tool.follow(parseInput(tool, request.input), caller, request, gate);
    const earlier = request.key === undefined ? undefined : gate.calls.withKey(caller, request.key);
    if (earlier) return attend(gate, earlier, request);

    prepared = await prepare(gate, made, request.input);
    const { plan, verdict } = prepared;
    if (verdict.effect === "deny") throw refusal(verdict);
    if (request.cancelled?.aborted) throw new Failure("user_denied", "The call was cancelled.");
    if (gate.closing.aborted) throw new Failure("unavailable", "The host is stopping.\nTry again.");
    const staged = plan.stage();
    if (verdict.effect === "ask")
      return attend(gate, ask(gate, made, request.input, prepared, staged), request);
    if (staged.effect === "none")
      return noted(gate, made, verdict, await staged.perform(verdict.permit, made));

    gate.calls.start(made, verdict, staged.changes);
    const done = carryOut(gate, made, staged, verdict.permit);
    return staged.effect === "command" ? attend(gate, made, request) : done;
  } catch (error) {
    return noted(gate, made, prepared?.verdict, failed(gate, error));
  }
}

/** Goes on with a call that the owner approved. It is planned and judged anew, and must come out the same. */
export async function resume(gate: Gate, approved: CallRecord): Promise<void> {
  try {
    const { plan, verdict } = await prepare(gate, approved, approved.input, approved.question?.reasons);
    if (gate.closing.aborted) return;
    if (verdict.effect === "deny") throw refusal(verdict);
    if (verdict.effect === "ask") throw drift();
    const staged = stageAgain(plan);
    if (digestOf(approved, approved.input, staged) !== approved.digest) throw drift();
    gate.calls.start(
      approved,
      { ...verdict, reason: "The owner approved it, and it has not changed since." },
      staged.changes,
    );
    await carryOut(gate, approved, staged, verdict.permit);
  } catch (error) {
    gate.calls.finish(approved, { ...failed(gate, error), id: approved.id });
  }
}

/** What `call` would decide, with nothing recorded and nothing done. */
export async function dryRun(gate: Gate, caller: Caller, tool: string, input: unknown): Promise<Verdict> {
  return (await prepare(gate, { ...caller, tool }, input)).verdict;
}

async function prepare(
  gate: Gate,
  made: Omit<Call, "id">,
  input: unknown,
  approved?: string[],
): Promise<Prepared> {
  const tool = TOOLS.find(({ name }) => name === made.tool);
  if (!tool || !("plan" in tool)) {
    throw new Failure(
      "invalid_input",
      `There is no such tool.\nUse one of: ${TOOLS.map(({ name }) => name).join(", ")}.`,
    );
  }
  const args = parseInput(tool, input);
  const footing = gate.projects.enter(made);
  const plan = await tool.plan(args, footing, gate);
  const verdict = decide(footing.scope, [{ kind: "tool", name: tool.name }, ...plan.steps], approved);
  return { footing, plan, verdict: { ...verdict, summary: plan.summary } };
}

/** Asking again for what is already asked joins that request. */
function ask(
  gate: Gate,
  made: Call,
  input: unknown,
  { footing, plan, verdict }: Prepared,
  staged: Staged,
): Call {
  const digest = digestOf(made, input, staged);
  const same = gate.calls.open().find((open) => open.state === "asked" && open.digest === digest);
  if (same) {
    gate.calls.join(same.id, made.key);
    return same;
  }
  const question = { summary: plan.summary, cwd: footing.scope.root, ...staged.details?.() };
  openRequest(gate, footing, made, verdict, { question, input, digest });
  return made;
}

async function carryOut(gate: Gate, started: Call, staged: Staged, permit: Permit): Promise<Result> {
  try {
    const result = staged.perform(permit, started);
    // A file change is finished in the turn that made it, before any other call can build on it.
    return gate.calls.finish(started, result instanceof Promise ? await result : result);
  } catch (error) {
    return gate.calls.finish(started, failed(gate, error));
  }
}

/** A result with no effect behind it. Even so, what cannot be recorded is not handed over. */
function noted(gate: Gate, made: Call, verdict: Judged | undefined, result: Result): Result {
  try {
    gate.calls.note(made, verdict, result);
    return result;
  } catch (error) {
    return result.code === "ok" ? failed(gate, error) : result;
  }
}

function stageAgain(plan: Plan): Staged {
  try {
    return plan.stage();
  } catch (error) {
    throw error instanceof Failure && error.code !== "unavailable" ? drift() : error;
  }
}

function digestOf({ project, agent, tool }: Call, input: unknown, staged: Staged): string {
  return hash("sha256", JSON.stringify([project, agent, tool, input, staged.basis()]));
}

function refusal({ reason }: Verdict): Failure {
  return new Failure("not_authorized", `${reason}\nGo on without it, or tell the owner why you need it.`);
}

function drift(): Failure {
  return new Failure(
    "drifted",
    "A file, program or rule that this call depends on changed after the owner was asked, so the approval does not cover it.\nLook at things as they are now, and make the call again.",
  );
}
