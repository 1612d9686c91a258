// Decides a command's connections: judge the name, ask if need be, resolve it, judge the addresses.
import { isLocalAddress } from "../../base/addresses.ts";
import { decide, type Verdict } from "../../policy/decide.ts";
import { addressOf, type Destination, isSocket, parseNetPattern } from "../../policy/net-pattern.ts";
import type { NetStep } from "../../policy/rule.ts";
import { allowing } from "../../policy/scope.ts";
import { Failure, type Result } from "../../wire/result.ts";
import type { Command } from "../commands/command.ts";
import type { Gate } from "../gate.ts";
import type { Footing } from "../projects.ts";
import { type Call, newId } from "../record/calls.ts";
import { holdFor } from "./hold.ts";
import { knownAddresses, type Route, upstreamFor } from "./route.ts";

/** Each holds the connection for as long as the owner takes. A refusal is a `Failure`. */
export interface Clearance {
  route(destination: Destination, way: Route["way"]): Promise<Route>;
  /** For where the host connects in the command's place. That needs no allow rule, and other rules still hold. */
  consented(destination: Destination): Promise<void>;
}

/** What a command has been told about one destination. "Once" lasts as long as the command does. */
interface Standing {
  call: Call;
  approved?: Promise<readonly string[]>;
  recorded?: string;
}

export function clearanceFor(gate: Gate, command: Command, cwd: string): Clearance {
  const standings = new Map<string, Standing>();
  const { project, agent } = command.call;
  const newCall = (): Call => ({ id: newId(), project, agent, tool: "net" });

  function standingOf(step: NetStep): Standing {
    const standing = standings.get(addressOf(step)) ?? { call: newCall() };
    standings.set(addressOf(step), standing);
    return standing;
  }

  /** The policy as it is once the owner has answered, if they had to. `leave` are rules that count as given. */
  async function settle(
    step: NetStep,
    leave: string[] = [],
  ): Promise<Footing & { approved: readonly string[] }> {
    const enter = (): Footing => {
      const footing = gate.projects.enter(command.call);
      return leave.length > 0 ? { ...footing, scope: allowing(footing.scope, leave) } : footing;
    };
    const footing = enter();
    if (decide(footing.scope, [step]).effect !== "ask") return { ...footing, approved: [] };
    const standing = standingOf(step);
    const approved = await (standing.approved ??= holdFor(gate, command, cwd, standing.call, step));
    return { ...enter(), approved };
  }

  /** One record for each verdict on a destination, made before the first connection under it. */
  function enforce(step: NetStep, verdict: Verdict): void {
    const standing = standingOf(step);
    if (standing.recorded !== verdict.reason) {
      const call = gate.calls.get(standing.call.id)?.state === "approved" ? standing.call : newCall();
      const result: Result = {
        code: verdict.effect === "allow" ? "ok" : "not_authorized",
        text: verdict.reason,
      };
      gate.calls.start(call, { ...verdict, summary: addressOf(step) });
      gate.calls.finish(call, result);
      standing.recorded = verdict.reason;
    }
    if (verdict.effect !== "allow") throw new Failure("not_authorized", verdict.reason);
  }

  return {
    async route(destination, way) {
      const known = knownAddresses(destination.host);
      const step = stepTo(destination);
      const { scope, project: settings, approved } = await settle(step);
      // Nothing is looked up before it is allowed, because a name can carry data out.
      const lookedUp =
        !known && decide(scope, [step], approved).effect === "allow"
          ? gate.internet.resolve(destination.host)
          : known;
      const [found] = await Promise.allSettled([lookedUp]);
      const addresses = (found.status === "fulfilled" ? found.value : undefined) ?? [];
      const local = step.local || addresses.some(isLocalAddress);
      enforce(step, decide(scope, [{ ...step, local }], approved));

      const upstream = local ? undefined : upstreamFor(settings.proxy, destination, way !== "request");
      // Behind a proxy, public names often do not resolve here at all.
      if (found.status === "rejected" && !upstream) throw found.reason;
      return { ...destination, way, addresses, local, upstream };
    },
    async consented(destination) {
      const step = { ...stepTo(destination), local: false };
      const { scope, approved } = await settle(step, [`net(${addressOf(step)})`]);
      enforce(step, decide(scope, [step], approved));
    },
  };
}

/** A connection, before its name is looked up. */
export function stepTo({ host, port }: Destination): NetStep {
  return {
    kind: "net",
    host,
    port,
    local: isSocket(host) || (knownAddresses(host)?.some(isLocalAddress) ?? false),
  };
}

/** The same for HOST, HOST:PORT or a socket's path. */
export function connectionTo(address: string): NetStep {
  const { host, port = 443 } = parseNetPattern(address);
  return stepTo({ host, port });
}
