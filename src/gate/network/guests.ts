// The commands that share a loopback, and which of them a connection is judged for. Plain TCP carries no credential.
import type { Socket } from "node:net";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { addressOf, type Destination } from "../../policy/net-pattern.ts";
import type { Command } from "../commands/command.ts";

export interface Guest {
  command: Command;
  /** Whether it may connect there with nobody asked. */
  mayReach(destination: Destination): boolean;
  /** Resolves once the connection is joined or refused. */
  relay(socket: Socket, destination: Destination): Promise<void>;
}

/** How many connections can wait on one listener. Node accepts one in each turn of its loop. */
const BACKLOG = 512;
const JOINING_MS = 1000;
const LINGER_MS = 2000;

export class Guests {
  readonly #present = new Set<Guest>();
  readonly #joining = new Map<Promise<void>, Guest[]>();
  /** Each with the commands that may have made it. */
  readonly #connections = new Map<Socket, Guest[]>();
  #taken = 0;

  admit(guest: Guest): void {
    if (guest.command.over.aborted) return;
    this.#present.add(guest);
    guest.command.over.addEventListener("abort", () => this.#dismiss(guest));
  }

  /** `maker` is given where only one command can have made it. */
  take(socket: Socket, destination: Destination, maker?: Guest): void {
    this.#taken++;
    const able = maker ? [maker] : [...this.#present].toReversed();
    this.#connections.set(
      socket.on("close", () => this.#connections.delete(socket)),
      able,
    );
    const joining = join(
      socket.on("error", () => {}),
      destination,
      able,
    )
      .catch(() => void socket.destroy())
      .finally(() => this.#joining.delete(joining));
    this.#joining.set(joining, able);
  }

  /** For when its last process has gone. Until all that it left waiting is taken, it could pass for another's. */
  async seeOff(guest: Guest): Promise<void> {
    await nextTurn();
    for (let turn = 0, seen = -1; seen !== this.#taken && turn < BACKLOG; turn++) {
      seen = this.#taken;
      await nextTurn();
    }
    const own = [...this.#joining].flatMap(([joining, able]) => (able.includes(guest) ? joining : []));
    if (own.length > 0) await Promise.race([Promise.all(own), sleep(JOINING_MS, undefined, { ref: false })]);
  }

  /** What it wrote is still delivered, but a service that never closes its end keeps nothing open. */
  #dismiss(guest: Guest): void {
    this.#present.delete(guest);
    for (const [socket, able] of this.#connections)
      if (able.includes(guest) && able.every(({ command }) => command.over.aborted))
        socket.setTimeout(LINGER_MS, () => socket.destroy(new Error("its command has ended")));
  }
}

/** Asking the kernel takes some 20 ms, and fails once the connection is closed. So it is asked only where the answer matters. */
async function join(socket: Socket, destination: Destination, able: Guest[]): Promise<void> {
  const allMay = able.every((guest) => guest.mayReach(destination));
  const oneAgent = new Set(able.map(({ command }) => command.call.agent)).size === 1;
  const maker = able.length === 1 ? able[0] : allMay && oneAgent ? undefined : await makerOf(socket, able);
  if (maker) return maker.relay(socket, destination);

  const likeliest = able.find(({ command }) => !command.background) ?? able[0];
  if (likeliest && (allMay || oneAgent)) {
    await likeliest.relay(socket, destination);
    if (!likeliest.command.services.includes(addressOf(destination))) return undefined;
    return able.forEach(({ command }) => command.reached(addressOf(destination), "perhaps"));
  }
  socket.destroy();
  const note = `A connection to ${addressOf(destination)} was dropped: it closed before the host could tell which agent had made it.`;
  return able.forEach(({ command }) => command.notes.add(note));
}

async function makerOf(socket: Socket, able: Guest[]): Promise<Guest | undefined> {
  for (const guest of able) if (await guest.command.made(socket)) return guest;
  return undefined;
}
