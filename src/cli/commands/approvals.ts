import type { Command } from "commander";
import { card, outcomeOf } from "../card.ts";
import { withHost } from "../host.ts";
import { define } from "../options.ts";
import { type Json, jsonOption, listing, report } from "../print.ts";

export function addApprovals(program: Command): void {
  define(program, "approvals", "list the requests that wait for an answer", "approvals")
    .addOption(jsonOption())
    .action(async (options: Json) => {
      const requests = await withHost((call) => call("request.list", {}));
      listing(
        options,
        requests,
        "Nothing is waiting. To be asked as requests come, run: interlock watch",
        () => [
          ...requests.flatMap((request) => [...card(request), ""]),
          "Answer with: interlock approve ID, or: interlock deny ID",
        ],
      );
    });

  define(program, "approve <id>", "let a request go ahead", "approve c3f9a01b7e2")
    .option("--always", "also save the rule that the request shows")
    .addOption(jsonOption())
    .action(async (id: string, { always = false, ...options }: Json & { always?: boolean }) => {
      const request = await withHost((call) => call("request.approve", { id, always }));
      report(options, request, () => [
        outcomeOf(request),
        ...(always ? [`Saved for ${request.project}: allow ${request.always}`] : []),
      ]);
      if (request.outcome && request.outcome.code !== "ok") process.exitCode = 1;
    });

  define(program, "deny <id>", "refuse a request", "deny c3f9a01b7e2 --reason 'open a pull request instead'")
    .option("--reason <text>", "a note for the agent")
    .addOption(jsonOption())
    .action(async (id: string, { reason, ...options }: Json & { reason?: string }) => {
      report(options, await withHost((call) => call("request.deny", { id, note: reason })), (request) => [
        outcomeOf(request),
      ]);
    });
}
