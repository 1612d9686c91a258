import { type Command, InvalidArgumentError, Option } from "commander";
import type { AuditEntry, Params } from "../../wire/api.ts";
import { EFFECTS } from "../../wire/names.ts";
import { withHost } from "../host.ts";
import { define, projectOption, wholeNumber } from "../options.ts";
import {
  brief,
  type Json,
  jsonOption,
  listing,
  paint,
  paintEffect,
  print,
  report,
  say,
  table,
  toJson,
} from "../print.ts";

const UNIT_MS: Record<string, number | undefined> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function addAudit(program: Command): void {
  const audit = define(
    program,
    "audit",
    "show verdicts, answers and outcomes, newest first",
    "audit --project app --event deny --since 2h",
    "audit --follow",
  )
    .addOption(projectOption("only this project"))
    .option("--agent <name>", "only this agent")
    .addOption(
      new Option("--event <kind>", "only this event or verdict").choices([
        "verdict",
        "answer",
        "outcome",
        "policy",
        "port",
        ...EFFECTS,
      ]),
    )
    .option("--call <id>", "only this call")
    .option("--since <time>", "a span such as 30m, 2h or 7d, or a date", timeOf)
    .option("--limit <count>", "the most entries to show", wholeNumber, 200)
    .option("-f, --follow", "go on printing entries as they come, oldest first")
    .addOption(jsonOption())
    .action(({ follow, json, ...query }: Json & Params<"audit.list"> & { follow?: boolean }) =>
      withHost(async (call) => {
        if (follow) {
          await call("audit.follow", query, (entries) =>
            print(...(json ? entries.map((entry) => toJson(entry)) : describe(entries))),
          );
          return;
        }
        const entries = await call("audit.list", { ...query, limit: query.limit + 1 });
        listing(
          { json },
          entries.slice(0, query.limit),
          "No entries match. They appear as agents make calls; if you filter by a name, check its spelling.",
          describe,
        );
        if (entries.length > query.limit) say(`Cut after the newest ${query.limit}. See more with --limit.`);
      }),
    );

  define(audit, "verify", "check that no entry was changed, removed or cut off", "audit verify")
    .addOption(jsonOption())
    .action(async (_: Json, verify: Command) => {
      const found = await withHost((call) => call("audit.verify", {}));
      report(verify.optsWithGlobals(), found, () =>
        found.ok ? [`${found.entries} entries, unbroken. The last hash is ${found.head}`] : found.problems,
      );
      if (!found.ok) process.exitCode = 1;
    });
}

function describe(entries: AuditEntry[]): string[] {
  return table(
    entries.map(
      ({
        at,
        project = "",
        agent = "",
        call = "",
        tool = "",
        event,
        verdict,
        answer,
        code,
        exitCode,
        summary,
        rule,
        reason,
      }) => [
        paint("dim", new Date(at).toLocaleString("sv")),
        ...[project, agent, call, tool].map((text) => brief(text, 24)),
        verdict ? paintEffect(verdict) : (answer ?? code ?? event),
        brief(summary ?? reason ?? (exitCode === undefined ? "" : `exit code ${exitCode}`)) +
          (rule ? paint("dim", `  by ${brief(rule)}`) : ""),
      ],
    ),
  );
}

function timeOf(text: string): number {
  const [, count, unit = ""] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  const time = /^\d{4}-\d\d-\d\d/.test(text)
    ? Date.parse(text.length === 10 ? `${text}T00:00` : text)
    : Date.now() - Number(count) * (UNIT_MS[unit] ?? Number.NaN);
  if (Number.isNaN(time))
    throw new InvalidArgumentError("Give a span such as 2h, or a date such as 2027-01-31.");
  return time;
}
