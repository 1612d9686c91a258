import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import type { Places } from "../../base/places.ts";
import { belongsTo } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import type { Call, Calls } from "../record/calls.ts";
import { Command } from "./command.ts";
import { type Excerpt, Output, pageOf } from "./output.ts";

/** The commands that are running now. */
export class Commands {
  readonly #calls: Calls;
  readonly #outputs: string;
  readonly #running = new Map<string, Command>();

  constructor(places: Places, calls: Calls) {
    this.#calls = calls;
    this.#outputs = join(places.state, "outputs");
  }

  add(call: Call, text: string, background: boolean): Command {
    if (this.all(call.project).length >= LIMITS.runningCommands) {
      throw new Failure(
        "too_large",
        `${LIMITS.runningCommands} commands are running in this project already.\nStop some, or wait for them.`,
      );
    }
    const command = new Command(call, text, background, new Output(this.#outputs, call.id));
    this.#running.set(call.id, command);
    return command;
  }

  remove(command: Command): void {
    command.end();
    command.output.close();
    this.#running.delete(command.call.id);
  }

  get(id: string): Command | undefined {
    return this.#running.get(id);
  }

  /** Newest first. */
  all(project?: string): Command[] {
    return [...this.#running.values()]
      .filter(({ call }) => !project || call.project === project)
      .toReversed();
  }

  /** Those of a project's worktrees too. */
  under(project?: string): Command[] {
    return this.all().filter(({ call }) => !project || belongsTo(project, call.project));
  }

  page(id: string, offset: number): Excerpt | undefined {
    return pageOf(this.#outputs, id, offset);
  }

  /** Resolves once its outcome is recorded. */
  async stop(command: Command, why: string): Promise<void> {
    command.stop({ code: "ok", why });
    const { id } = command.call;
    while (!this.#calls.get(id)?.result) await this.#calls.changed(id, 1000);
  }

  async stopAll(why: string, project?: string): Promise<void> {
    await Promise.all(this.under(project).map((command) => this.stop(command, why)));
  }
}
