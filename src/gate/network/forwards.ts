import type { Server, Socket } from "node:net";
import { Turns } from "../../base/turns.ts";
import { addressOf, type Destination } from "../../policy/net-pattern.ts";
import type { Command } from "../commands/command.ts";
import { WEB_PORTS } from "../sandbox/namespace.ts";
import type { Endpoint, Loopback } from "../sandbox/sandbox.ts";
import { Aliases } from "./aliases.ts";
import { knownAddresses } from "./route.ts";

/** A running command, and what takes the connections that it makes. */
export interface Guest {
  command: Command;
  relay(socket: Socket, destination: Destination): void;
}

interface Forward {
  servers: Server[];
  /** The agents whose rules named it, when each last ran a command. */
  agents: Set<string>;
}

/** The ports that listen on one project's loopback and lead out of it. Each connection is judged for its own command. */
export class Forwards {
  readonly aliases = new Aliases();
  readonly #loopback: Loopback;
  readonly #open = new Map<string, Forward>();
  readonly #guests = new Set<Guest>();
  readonly #turns = new Turns();

  constructor(loopback: Loopback) {
    this.#loopback = loopback;
    this.aliases.serve(loopback.names);
    for (const server of loopback.web)
      this.#serve(server, ({ localAddress = "", localPort: port = 0 }) => ({
        host: this.aliases.hostAt(localAddress),
        port,
      }));
  }

  admit(guest: Guest): void {
    if (guest.command.over.aborted) return;
    this.#guests.add(guest);
    guest.command.over.addEventListener("abort", () => this.#guests.delete(guest));
  }

  /** Opens what one agent's rules name, and closes what nobody's do any more. Returns why any could not be opened. */
  keep(agent: string, wanted: Destination[]): Promise<string[]> {
    return this.#turns.take(async () => {
      const names = new Set(wanted.map(addressOf));
      for (const [name, { servers, agents }] of this.#open) {
        if (names.has(name)) agents.add(agent);
        else agents.delete(agent);
        if (agents.size === 0 && this.#open.delete(name)) for (const server of servers) server.close();
      }
      const fresh = wanted.filter((destination) => !this.#open.has(addressOf(destination)));
      if (fresh.length === 0) return [];
      const endpoints = fresh.map((destination) => this.#endpointsOf(destination));
      const outcomes = await this.#loopback.listen(endpoints.flat());
      return fresh.flatMap((destination, index) =>
        this.#adopt(destination, agent, outcomes.splice(0, endpoints[index]?.length)),
      );
    });
  }

  close(): void {
    for (const { servers } of this.#open.values()) for (const server of servers) server.close();
    this.#open.clear();
  }

  #endpointsOf({ host, port }: Destination): Endpoint[] {
    return (knownAddresses(host) ?? [this.aliases.addressFor(host)]).map((address) => ({ address, port }));
  }

  /** Only the first address has to work: a machine may have no IPv6. */
  #adopt(destination: Destination, agent: string, outcomes: (Server | string)[]): string[] {
    const servers = outcomes.filter((each) => typeof each !== "string");
    const [first] = outcomes;
    const servedAlready = first === "EADDRINUSE" && WEB_PORTS.includes(destination.port);
    if (typeof first === "string" && !servedAlready) {
      for (const server of servers) server.close();
      const cause = first === "EADDRINUSE" ? "something in the sandbox has that port" : first;
      return [`${addressOf(destination)} is allowed, but is not forwarded: ${cause}.`];
    }
    for (const server of servers) this.#serve(server, () => destination);
    this.#open.set(addressOf(destination), { servers, agents: new Set([agent]) });
    return [];
  }

  #serve(server: Server, destinationOf: (socket: Socket) => Destination): void {
    server.on("error", () => {}).on("connection", (socket) => this.#take(socket, destinationOf(socket)));
  }

  #take(socket: Socket, destination: Destination): void {
    const guests = [...this.#guests].toReversed();
    const maker = guests.length > 1 ? guests.find(({ command }) => command.made(socket)) : undefined;
    // One that has closed its end already cannot be found. Among one agent's commands, the verdict is the same.
    const oneAgent = new Set(guests.map(({ command }) => command.call.agent)).size === 1;
    const guest = maker ?? (oneAgent ? guests[0] : undefined);
    if (guest) guest.relay(socket, destination);
    else socket.destroy();
  }
}
