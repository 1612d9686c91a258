// Decides a command's connections: judge the name, ask if need be, resolve it, judge the addresses.
import { isLocalAddress } from "../../base/addresses.ts";
import { alwaysFor } from "../../policy/always.ts";
import { decide, type Verdict } from "../../policy/decide.ts";
import type { Destination } from "../../policy/net-pattern.ts";
import type { NetStep } from "../../policy/rule.ts";
import { Failure } from "../../wire/result.ts";
import type { Command } from "../commands/command.ts";
import type { Gate } from "../gate.ts";
import { type Call, newId } from "../record/calls.ts";
import { openRequest, viewRequest, withdraw } from "../requests.ts";
import type { Visitor } from "./proxy.ts";
import { knownAddresses, type Route, upstreamFor } from "./route.ts";

const MOST_NOTES = 10;

/** What a command has been told about one destination. "Once" lasts as long as the command does. */
interface Standing {
  call: Call;
  approved?: Promise<readonly string[]>;
  recorded?: string;
}

export function visitorFor(gate: Gate, command: Command, cwd: string): Visitor {
  const standings = new Map<string, Standing>();
  const { project, agent } = command.call;
  const newCall = (): Call => ({ id: newId(), project, agent, tool: "net" });
  const judge = (step: NetStep, approved?: readonly string[]): Verdict =>
    decide(gate.projects.enter(command.call).scope, [step], approved);

  async function leave(destination: Destination, tunnel: boolean): Promise<Route> {
    const summary = `${destination.host}:${destination.port}`;
    const standing = standings.get(summary) ?? { call: newCall() };
    standings.set(summary, standing);
    const known = knownAddresses(destination.host);
    const step: NetStep = { kind: "net", ...destination, local: known?.some(isLocalAddress) ?? false };

    let verdict = judge(step);
    const approved =
      verdict.effect === "ask" ? await (standing.approved ??= ask(standing.call, step, verdict)) : [];
    verdict = judge(step, approved);
    // Nothing is looked up before it is allowed, because a name can carry data out.
    const upstream = upstreamFor(gate.projects.enter(command.call).project.proxy, destination, tunnel);
    const lookedUp = verdict.effect === "allow" && !known ? gate.internet.resolve(destination.host) : known;
    const [found] = await Promise.allSettled([lookedUp]);
    const addresses = (found.status === "fulfilled" ? found.value : undefined) ?? [];
    const local = addresses.some(isLocalAddress);
    verdict = judge({ ...step, local }, approved);

    record(standing, { ...verdict, summary });
    if (verdict.effect !== "allow") throw new Failure("not_authorized", verdict.reason);
    // Behind a proxy, public names often do not resolve here at all.
    if (found.status === "rejected" && !upstream) throw found.reason;
    return { ...destination, addresses, upstream: local ? undefined : upstream };
  }

  /** One record for each verdict on a destination, made before the first connection under it. */
  function record(standing: Standing, verdict: Verdict & { summary: string }): void {
    if (standing.recorded === verdict.reason) return;
    const call = gate.calls.get(standing.call.id)?.state === "approved" ? standing.call : newCall();
    if (verdict.effect === "allow") gate.calls.start(call, verdict);
    if (verdict.effect === "allow")
      gate.calls.finish(call, { code: "ok", text: "The connection was let through." });
    else if (call === standing.call)
      gate.calls.finish(call, { code: "not_authorized", text: verdict.reason });
    else gate.calls.note(call, verdict, { code: "not_authorized", text: verdict.reason });
    standing.recorded = verdict.reason;
  }

  async function ask(call: Call, step: NetStep, verdict: Verdict): Promise<readonly string[]> {
    command.over.throwIfAborted();
    const footing = gate.projects.enter(command.call);
    const summary = `${step.host}:${step.port}`;
    const question = { summary, command: command.text, cwd, always: alwaysFor(footing.scope, step) };
    const reasons = openRequest(gate, footing, call, verdict, { question, input: null, digest: null });
    const request = gate.calls.get(call.id);
    if (request) gate.audience.get(command.call.id)?.asked?.(viewRequest(request));
    command.held.add(call.id);
    const onEnd = (): void => {
      if (command.held.has(call.id))
        command.notes.add(
          `The owner had not yet answered about ${summary} when the command ended. Run it again, with no short time limit of its own.`,
        );
      try {
        withdraw(gate, call, "its command ended");
      } catch (error) {
        gate.log.error({ err: error }, "withdrawal failed");
      }
    };
    command.over.addEventListener("abort", onEnd);
    try {
      for (;;) {
        const { answer, result } = gate.calls.get(call.id) ?? {};
        if (answer === "approved") return reasons;
        if (result)
          throw new Failure("not_authorized", `${summary} was not reached. ${result.text.split("\n")[0]}`);
        if (judge(step).effect !== "ask" && withdraw(gate, call, "a rule now covers it")) return [];
        await gate.calls.changed(call.id, 500);
      }
    } finally {
      command.held.delete(call.id);
    }
  }

  return {
    leave,
    note(text) {
      if (command.notes.size < MOST_NOTES) command.notes.add(text);
    },
  };
}
