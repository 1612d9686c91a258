import type { Socket } from "node:net";
import { type Result, withNotes } from "../../wire/result.ts";
import type { Call } from "../record/calls.ts";
import type { Process } from "../sandbox/sandbox.ts";
import type { Output } from "./output.ts";

const GRACE_MS = 1000;
const MOST_SERVICES = 20;

export interface Stop {
  code: "ok" | "timed_out" | "conflict";
  why: string;
  /** With no time to clean up. It counts even if the command has just ended. */
  atOnce?: boolean;
}

/** A command from the moment that it is recorded as started until its last process has gone. */
export class Command {
  readonly call: Call;
  readonly text: string;
  readonly background: boolean;
  readonly output: Output;
  /** What the agent should know besides the output, such as a connection that was refused. */
  readonly notes = new Set<string>();
  /** The ports and sockets that it has reached. */
  readonly services: string[] = [];
  /** The requests that it is held on. */
  readonly held = new Set<string>();
  unsure = false;
  stopped: Stop | undefined;
  readonly #over = new AbortController();
  #process: Process | undefined;
  #delivered = 0;

  constructor(call: Call, text: string, background: boolean, output: Output) {
    this.call = call;
    this.text = text;
    this.background = background;
    this.output = output;
  }

  /** Fires when the command has ended. */
  get over(): AbortSignal {
    return this.#over.signal;
  }

  get running(): boolean {
    return this.#process !== undefined;
  }

  /** Whether one of its processes is at the other end of this connection. */
  async made(connection: Socket): Promise<boolean> {
    return (await this.#process?.made?.(connection)) ?? false;
  }

  /** `perhaps`, if the connection may have been another command's. */
  reached(service: string, perhaps?: "perhaps"): void {
    if (!this.services.includes(service) && this.services.length < MOST_SERVICES) this.services.push(service);
    if (perhaps) this.unsure = true;
  }

  get hasNews(): boolean {
    return this.output.size > this.#delivered;
  }

  async follow(process: Process): Promise<number | undefined> {
    this.#process = process;
    if (this.stopped) process.kill("SIGKILL");
    try {
      return await process.ended;
    } finally {
      this.end();
    }
  }

  end(): void {
    this.#over.abort();
  }

  stop(stop: Stop): void {
    if (stop.atOnce) {
      if (!this.stopped?.atOnce) this.stopped = stop;
      return this.over.aborted ? undefined : this.#process?.kill("SIGKILL");
    }
    if (this.over.aborted || this.stopped) return;
    this.stopped = stop;
    this.#process?.kill("SIGTERM");
    const force = setTimeout(() => this.#process?.kill("SIGKILL"), GRACE_MS);
    this.over.addEventListener("abort", () => clearTimeout(force));
  }

  /** The output that has not been handed over yet, and how things stand. */
  progress(): Result {
    const { id } = this.call;
    const { text, truncated } = this.output.since(this.#delivered);
    this.#delivered = this.output.size;
    const held = [...this.held].map(
      (request) => `A connection is held until the owner answers request ${request}.`,
    );
    const standing = [
      `Still running as ${id}. Call wait with this id for more, or stop to end it.`,
      ...held,
      ...this.notes,
    ];
    return { code: "pending", id, text: withNotes(text, standing), truncated };
  }
}
