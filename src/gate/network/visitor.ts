// A command, as the proxy sees it.
import type { Socket } from "node:net";
import { decide } from "../../policy/decide.ts";
import { addressOf, type Destination } from "../../policy/net-pattern.ts";
import { allowing } from "../../policy/scope.ts";
import { errnoOf, Failure, messageOf } from "../../wire/result.ts";
import { type Broker, brokerFor } from "../broker/broker.ts";
import type { Command } from "../commands/command.ts";
import type { Gate } from "../gate.ts";
import { placeIn } from "../projects.ts";
import type { Caller } from "../record/calls.ts";
import { type Front, frontAt, registriesAt } from "../registries/front.ts";
import { secured } from "../registries/trust.ts";
import { WEB_PORTS } from "../sandbox/namespace.ts";
import { type Clearance, clearanceFor, stepTo } from "./clearance.ts";
import { connectAlong, knownAddresses, type Route } from "./route.ts";

export interface Visitor extends Pick<Clearance, "route"> {
  /** With `secure`, the host is the client in TLS. */
  dial(route: Route, secure?: boolean): Promise<Socket>;
  frontAt(destination: Destination): Front | undefined;
  broker: Broker;
  /** Keeps a connection to the proxy from outlasting the command. */
  hold(socket: Socket): void;
  note(text: string): void;
}

const MOST_NOTES = 10;

export function visitorFor(gate: Gate, command: Command, cwd: string): Visitor {
  const { call, notes, over } = command;
  const clearance = clearanceFor(gate, command, cwd);
  const note = (text: string): void => {
    if (notes.size < MOST_NOTES) notes.add(text);
  };
  const hold = holderUntil(over);

  async function noting<T>(destination: Destination, work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      const cause = errnoOf(error) ?? messageOf(error);
      note(
        error instanceof Failure
          ? error.message
          : `${addressOf(destination)} is allowed, but could not be reached: ${cause}.`,
      );
      throw error;
    }
  }

  async function connect(route: Route, secure: boolean): Promise<Socket> {
    const { project } = placeIn(gate.policy.current(), call.project);
    const socket = await connectAlong(gate.internet, route);
    // A web server that has a name counts as the web, even on a private network, where company mirrors are.
    const isService = WEB_PORTS.includes(route.port)
      ? route.local && knownAddresses(route.host)
      : route.local || route.way === "forward";
    if (isService && registriesAt(project, route).length === 0) command.reached(addressOf(route));
    socket.on("error", () => {});
    return secure ? secured(socket, route.host, project) : socket;
  }

  return {
    route: (destination, way) => noting(destination, clearance.route(destination, way)),
    dial: (route, secure = false) => noting(route, connect(route, secure)),
    frontAt: (destination) => frontAt(gate, call, destination, note),
    broker: brokerFor(gate, call, { note, consented: (destination) => clearance.consented(destination) }),
    hold,
    note,
  };
}

/** For the host's own errands, which reach nothing but the broker, and ask nobody. */
export function errandVisitor(gate: Gate, caller: Caller, over: AbortSignal): Visitor {
  const refuse = (): Promise<never> => Promise.reject(new Failure("not_authorized", "This has no network."));
  async function consented(destination: Destination): Promise<void> {
    const scope = allowing(gate.projects.enter(caller).scope, [`net(${addressOf(destination)})`]);
    const { effect, reason } = decide(scope, [stepTo(destination)]);
    if (effect !== "allow") throw new Failure("not_authorized", reason);
  }
  return {
    route: refuse,
    dial: refuse,
    frontAt: () => undefined,
    broker: brokerFor(gate, caller, { note() {}, consented }),
    hold: holderUntil(over),
    note() {},
  };
}

function holderUntil(over: AbortSignal): Visitor["hold"] {
  const sockets = new Set<Socket>();
  over.addEventListener("abort", () => sockets.forEach((socket) => socket.destroy()));
  return (socket) => {
    if (!sockets.has(socket)) sockets.add(socket.on("close", () => sockets.delete(socket)));
  };
}
