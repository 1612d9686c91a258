import type { Command } from "commander";
import type { AuditEntry, RequestView } from "../../wire/api.ts";
import type { Call } from "../../wire/client.ts";
import { COMMAND_EVENTS } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { card, eventOf, outcomeOf } from "../card.ts";
import { withHost } from "../host.ts";
import { onTerminal } from "../confirm.ts";
import { inbox } from "../inbox.ts";
import { define } from "../options.ts";
import { type Json, jsonOption, paint, print, say, toJson } from "../print.ts";

export function addWatch(program: Command): void {
  define(program, "watch", "answer requests as they come, with one key each", "watch")
    .addOption(jsonOption())
    .action(watch);
}

/** A host that dies is started again, since its requests are still open. */
export async function watch({ json }: Json): Promise<void> {
  for (;;) {
    try {
      return await withHost((call) => {
        followEvents(call, json);
        return onTerminal() && !json ? inbox(call) : follow(call, json);
      });
    } catch (error) {
      if (!(error instanceof Failure) || error.code !== "outcome_unknown") throw error;
      say("The host went away. Starting it again.");
    }
  }
}

/** It ends with the connection, which the requests' own stream reports. */
function followEvents(call: Call, json: boolean | undefined): void {
  const show = (entries: AuditEntry[]): void =>
    print(...entries.map((entry) => (json ? toJson(entry) : paint("dim", eventOf(entry)))));
  call("audit.follow", { events: [...COMMAND_EVENTS], limit: 0 }, show).catch(() => {});
}

async function follow(call: Call, json: boolean | undefined): Promise<void> {
  say("Watching for requests. Answer with: interlock approve ID, or: interlock deny ID");
  const lines = (request: RequestView): string[] => {
    if (json) return [toJson(request)];
    return request.state === "asked" ? card(request) : request.outcome ? [outcomeOf(request)] : [];
  };
  await call("request.watch", {}, (requests) => print(...requests.toReversed().flatMap(lines)));
}
