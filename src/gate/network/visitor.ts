// A command, as the proxy sees it.
import type { Socket } from "node:net";
import { LIMITS } from "../../base/limits.ts";
import { addressOf, type Destination } from "../../policy/net-pattern.ts";
import { errnoOf, Failure, messageOf } from "../../wire/result.ts";
import { type Broker, brokerFor } from "../broker/broker.ts";
import type { Command } from "../commands/command.ts";
import type { Gate } from "../gate.ts";
import { placeIn } from "../projects.ts";
import type { Caller } from "../record/calls.ts";
import { type Front, frontAt, registriesAt } from "../registries/front.ts";
import { secured } from "../registries/trust.ts";
import { WEB_PORTS } from "../sandbox/namespace.ts";
import { type Clearance, clearanceFor } from "./clearance.ts";
import { connectAlong, type Route } from "./route.ts";

export interface Visitor extends Pick<Clearance, "route"> {
  /** With `secure`, the host is the client in TLS. */
  dial(route: Route, secure?: boolean): Promise<Socket>;
  frontAt(destination: Destination): Front | undefined;
  broker: Broker;
  /** Keeps a connection from outlasting the command by long. */
  hold(socket: Socket): Socket;
  note(text: string): void;
}

const MOST_NOTES = 10;
const MOST_SERVICES = 20;
/** What a command wrote just before it ended is still delivered. */
const LINGER_MS = 2000;

export function visitorFor(gate: Gate, command: Command, cwd: string): Visitor {
  const { call, services, notes, over } = command;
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

  /** A service counts as reached from the start: a command can write to it and end before the host has connected. */
  async function connect(route: Route, secure: boolean): Promise<Socket> {
    const { project } = placeIn(gate.policy.current(), call.project);
    const address = addressOf(route);
    const isService =
      (route.local || (route.way === "forward" && !WEB_PORTS.includes(route.port))) &&
      registriesAt(project, route).length === 0;
    const count = (): boolean =>
      isService &&
      !services.includes(address) &&
      services.length < MOST_SERVICES &&
      services.push(address) > 0;
    const first = count();
    const socket = await connectAlong(gate.internet, route).catch((error: unknown) => {
      if (first) services.splice(services.indexOf(address), 1);
      throw error;
    });
    count();
    return secure ? secured(hold(socket), route.host, project) : hold(socket);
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

/** For the host's own errands, which reach nothing but the signer. */
export function signingVisitor(gate: Gate, caller: Caller, over: AbortSignal): Visitor {
  const refuse = (): Promise<never> => Promise.reject(new Failure("not_authorized", "This has no network."));
  return {
    route: refuse,
    dial: refuse,
    frontAt: () => undefined,
    broker: brokerFor(gate, caller, { note() {}, consented: refuse }),
    hold: holderUntil(over),
    note() {},
  };
}

function holderUntil(over: AbortSignal): Visitor["hold"] {
  const sockets = new Set<Socket>();
  const letGo = (): void =>
    void setTimeout(() => sockets.forEach((each) => each.destroy()), LINGER_MS).unref();
  over.addEventListener("abort", () => sockets.size > 0 && letGo());
  return (socket) => {
    if (sockets.has(socket)) return socket;
    if (over.aborted) setTimeout(() => socket.destroy(), LIMITS.dialMs).unref();
    else sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  };
}
