// How a request is shown. Everything in it came from an agent, so all of it goes through `visible`.
import type { AuditEntry, Replies, RequestView } from "../wire/api.ts";
import { visible, visibleLines } from "../wire/visible.ts";
import { diffColour } from "./change-text.ts";
import { brief, type Colour, paint } from "./print.ts";
import { describeRule } from "./rule-text.ts";

const GUTTER = 12;
const VERBS: Record<string, string | undefined> = {
  net: "connect to",
  access: "let its commands reach",
  patch: "change",
};

/** A command is always shown whole. A diff is cut after `diffLines`, and says so. */
export function card(request: RequestView, diffLines = Infinity): string[] {
  const {
    id,
    agent,
    project,
    tool,
    summary,
    command,
    cwd,
    reason,
    reasons,
    diff,
    outside,
    always,
    expiresAt,
  } = request;
  const verb = tool === "undo" && summary.startsWith("what was set aside") ? "keep" : (VERBS[tool] ?? tool);
  const what =
    tool === "run" ? `run a command${outside ? " outside the sandbox" : ""}` : `${verb} ${visible(summary)}`;
  const minutes = Math.max(0, Math.ceil((Date.parse(expiresAt) - Date.now()) / 60_000));
  return [
    `${paint("bold", `${agent} wants to ${what}`)} ${paint("dim", `in ${project} · ${id} · ${minutes} min left`)}`,
    ...field("command", command === undefined ? [] : visibleLines(command), () => "cyan"),
    ...field("folder", [visible(cwd)]),
    ...field("programs", outside?.programs.map(visible) ?? []),
    ...field("it says", reason ? [visible(reason)] : []),
    ...field("why ask", reasons.map(visible)),
    ...field(
      "always",
      always || !outside ? offerOf(always) : ["is not offered: no narrow rule would end this question"],
    ),
    ...(diff ? diffOf(diff, diffLines) : []),
  ];
}

function offerOf({ rules, files }: NonNullable<RequestView["always"]> = { rules: [], files: [] }): string[] {
  const bound =
    files.length > 0
      ? [`takes ${files.join(", ")} as seen now, and asks again if an agent changes that`]
      : [];
  return [...rules.map((pattern) => `saves: allow ${pattern}`), ...bound].map(visible);
}

export function outcomeOf({ id, answer, outcome }: RequestView): string {
  if (answer !== "approved")
    return `${id} was ${answer === "expired" ? "not answered in time" : answer}. It did not run.`;
  if (!outcome) return `${id} was approved, and is under way.`;
  if (outcome.code === "drifted")
    return `${id} was approved, but what it depends on had changed. It did not run.`;
  if (outcome.code !== "ok") return `${id} was approved, and ended as ${outcome.code}.`;
  return `${id} was approved, and is done${outcome.exitCode === undefined ? "" : ` (exit code ${outcome.exitCode})`}.`;
}

/** What came of an approval, and what it saved. */
export function approvalOf({ saved, warnings, ...request }: Replies["request.approve"]): string[] {
  return [
    ...saved.map((rule) => `Saved ${describeRule(rule)}`),
    ...warnings.map((text) => `Warning: ${visible(text)}`),
    outcomeOf(request),
  ];
}

export function eventOf({ event, call, summary = "", code, exitCode }: AuditEntry): string {
  const end = exitCode === undefined ? code : `exit code ${exitCode}`;
  return `${call} ${event === "running" ? "is still running" : `${event === "denied" ? "was denied" : event} (${end})`}: ${brief(summary)}`;
}

/** Long lines are wrapped here, so that every row of a value stands behind the bar and none can pass for ours. */
function field(label: string, lines: string[], colourOf: (line: string) => Colour = () => "none"): string[] {
  const width = process.stdout.isTTY ? Math.max(20, process.stdout.columns - GUTTER) : 0;
  const wrap = (line: string): string[] | null =>
    line.match(new RegExp(`.{1,${width - 1}}(?: |$)|.{1,${width}}`, "gu"));
  const rows = lines.flatMap((line) =>
    ((width ? wrap(line) : undefined) ?? [line]).map((part) => paint(colourOf(line), part)),
  );
  return rows.map((text, index) => `  ${paint("dim", `${(index === 0 ? label : "").padEnd(8)}│`)} ${text}`);
}

function diffOf(diff: string, most: number): string[] {
  const lines = visibleLines(diff.replace(/\n$/, ""));
  const cut =
    lines.length > most ? [`… ${lines.length - most} more lines are not shown. Press d to see them.`] : [];
  return [...field("diff", lines.slice(0, most), diffColour), ...field("", cut, () => "yellow")];
}
