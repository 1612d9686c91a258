import { randomBytes } from "node:crypto";
import type { Caller } from "./record/calls.ts";

/** Who is connected: approvers who watch for requests, and agents. None of it outlives the host. */
export class Presence {
  /** The last that one of the owner's programs knew of. Its path is new after each login. */
  sshAgent: string | undefined;
  #approvers = 0;
  readonly #sessions = new Map<string, { id: string; connections: number }>();

  get attended(): boolean {
    return this.#approvers > 0;
  }

  /** An approver is there for as long as this takes. */
  async attend(watching: Promise<void>): Promise<void> {
    this.#approvers++;
    await watching.finally(() => this.#approvers--);
  }

  /** An agent's session in a project ends with its last connection. Returns what to call when this one closes. */
  connect(caller: Caller): () => void {
    const session = this.#session(caller);
    session.connections++;
    return () => {
      if (--session.connections === 0) this.#sessions.delete(keyOf(caller));
    };
  }

  /** For an agent that is not connected, the session that its next connection will be in. */
  sessionOf(caller: Caller): string {
    return this.#session(caller).id;
  }

  isLive(session: string): boolean {
    return this.#sessions.values().some(({ id }) => id === session);
  }

  #session(caller: Caller): { id: string; connections: number } {
    const session = this.#sessions.get(keyOf(caller)) ?? {
      id: `s${randomBytes(5).toString("hex")}`,
      connections: 0,
    };
    this.#sessions.set(keyOf(caller), session);
    return session;
  }
}

function keyOf({ project, agent }: Caller): string {
  return `${project} ${agent}`;
}
