// Shows what the host proposes for a project, and applies it on a yes.
import type { Proposal } from "../wire/access.ts";
import type { Params } from "../wire/api.ts";
import type { Call } from "../wire/client.ts";
import { visible, visibleLines } from "../wire/visible.ts";
import { diffColour } from "./change-text.ts";
import { confirmed, onTerminal } from "./confirm.ts";
import { type Json, paint, print, warn } from "./print.ts";

export interface Offer extends Json {
  where: Pick<Params<"project.propose">, "project" | "cwd">;
  topics: Params<"project.propose">["topics"];
  /** Says yes in the owner's place, or leaves it to the terminal. */
  agrees: (proposal: Proposal) => boolean | undefined;
}

const GUTTER = 14;
const FEW_RISKS = 5;

export function ownShell(): Record<string, string> {
  return Object.fromEntries(Object.entries(process.env).map(([name, value = ""]) => [name, value]));
}

export async function offer(
  call: Call,
  { where, topics, json, agrees }: Offer,
): Promise<Proposal & { applied: boolean }> {
  const params = { ...where, topics, shell: ownShell() };
  const proposal = await call("project.propose", params);
  if (!json) {
    print(...describe(proposal));
    proposal.notes.forEach(warn);
    print(...gistOf(proposal));
  }
  const applied =
    proposal.changes.length > 0 && (agrees(proposal) ?? (!json && onTerminal() && (await confirmed())));
  if (applied) await call("project.accept", { ...params, digest: proposal.digest });
  return { ...proposal, applied };
}

/** However long the rest is, this is on the screen when the owner answers. */
function gistOf({ grants, risks }: Proposal): string[] {
  return [
    ...risks.map((risk) => paint("yellow", `Risk: ${visible(risk)}`)),
    ...(risks.length > FEW_RISKS ? [paint("yellow", `That is ${risks.length} risks.`)] : []),
    ...(grants.length > 0 ? [paint("bold", `New grants: ${grants.join(", ")}.`)] : []),
  ];
}

/** Much of it comes from the repository, so all of it goes through `visible`, and stands behind its topic. */
function describe({ changes, profile }: Proposal): string[] {
  if (changes.length === 0) return [];
  const width = process.stdout.isTTY ? Math.max(30, Math.min(110, process.stdout.columns) - GUTTER - 1) : 0;
  const wrap = (line: string): string[] =>
    (width ? line.match(new RegExp(`.{1,${width}}(?: |$)|.{1,${width}}`, "gu")) : undefined) ?? [line];
  const rows = changes.flatMap(({ topic, text }, index) =>
    wrap(visible(text)).map((line, row) => {
      const label = row === 0 && changes[index - 1]?.topic !== topic ? topic : "";
      return `  ${paint("bold", label.padEnd(GUTTER - 2))}${row > 0 ? "  " : "• "}${line.trimEnd()}`;
    }),
  );
  const diff = profile?.diff
    ? [
        "",
        "The profile has changed since you accepted it:",
        ...visibleLines(profile.diff.trimEnd()).map((line) => `  ${paint(diffColour(line), line)}`),
      ]
    : [];
  return [...diff, "", "Proposed, so that agents can work here with few questions:", "", ...rows, ""];
}
