import type { Server, Socket } from "node:net";
import { Turns } from "../../base/turns.ts";
import { addressOf, type Destination } from "../../policy/net-pattern.ts";
import { WEB_PORTS } from "../sandbox/namespace.ts";
import type { Endpoint, Loopback } from "../sandbox/sandbox.ts";
import { Aliases } from "./aliases.ts";
import { Guests } from "./guests.ts";
import { knownAddresses } from "./route.ts";

/** The ports that listen on one project's loopback and lead out of it. */
export class Forwards {
  readonly aliases = new Aliases();
  readonly guests = new Guests();
  readonly #loopback: Loopback;
  readonly #open = new Map<string, Server[]>();
  readonly #agents = new Set<string>();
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

  /** Opens what this agent's rules name, and closes what those of no agent here do. Returns why any could not be opened. */
  keep(agent: string, wantedBy: (agent: string) => Destination[]): Promise<string[]> {
    return this.#turns.take(async () => {
      const wanted = wantedBy(agent);
      if (wanted.length > 0) this.#agents.add(agent);
      const names = new Set(
        [...this.#agents].flatMap((each) => (each === agent ? wanted : wantedBy(each))).map(addressOf),
      );
      for (const [name, servers] of this.#open)
        if (!names.has(name) && this.#open.delete(name)) for (const server of servers) server.close();

      const fresh = wanted.filter((destination) => !this.#open.has(addressOf(destination)));
      if (fresh.length === 0) return [];
      const endpoints = fresh.map((destination) => this.#endpointsOf(destination));
      const outcomes = await this.#loopback.listen(endpoints.flat());
      return fresh.flatMap((destination, index) =>
        this.#adopt(destination, outcomes.splice(0, endpoints[index]?.length)),
      );
    });
  }

  close(): void {
    for (const servers of this.#open.values()) for (const server of servers) server.close();
    this.#open.clear();
  }

  #endpointsOf({ host, port }: Destination): Endpoint[] {
    return (knownAddresses(host) ?? [this.aliases.addressFor(host)]).map((address) => ({ address, port }));
  }

  /** Only the first address has to work: a machine may have no IPv6. */
  #adopt(destination: Destination, outcomes: (Server | string)[]): string[] {
    const servers = outcomes.filter((each) => typeof each !== "string");
    const [first] = outcomes;
    const servedAlready = first === "EADDRINUSE" && WEB_PORTS.includes(destination.port);
    if (typeof first === "string" && !servedAlready) {
      for (const server of servers) server.close();
      const cause = first === "EADDRINUSE" ? "something in the sandbox has that port" : first;
      return [`${addressOf(destination)} is allowed, but is not forwarded: ${cause}.`];
    }
    for (const server of servers) this.#serve(server, () => destination);
    this.#open.set(addressOf(destination), servers);
    return [];
  }

  #serve(server: Server, destinationOf: (socket: Socket) => Destination): void {
    server
      .on("error", () => {})
      .on("connection", (socket) => this.guests.take(socket, destinationOf(socket)));
  }
}
