// How changes are shown. Their paths and diffs came from an agent, so all of it goes through `visible`.
import type { ChangeEvent, PathChange, Paths } from "../wire/changes.ts";
import { visible, visibleLines } from "../wire/visible.ts";
import type { Write } from "./pager.ts";
import { type Colour, paint, showProgress, table } from "./print.ts";

const COLOURS = { added: "green", changed: "yellow", deleted: "red", moved: "cyan", git: "magenta" } as const;

export function diffColour(line: string): Colour {
  if (/^(---|\+\+\+) /.test(line)) return "bold";
  return line.startsWith("+")
    ? "green"
    : line.startsWith("-")
      ? "red"
      : line.startsWith("@@")
        ? "cyan"
        : "none";
}

/** The CR of a CRLF line is shown as one character, not as an escape. */
export function diffWriter(write: Write): (event: ChangeEvent) => Promise<void> | void {
  return (event) => {
    if ("progress" in event) return showProgress(event.progress);
    const lines = visibleLines(event.diff.replaceAll("\r\n", "␍\n"));
    return write(
      lines.map((line) => (diffColour(line) === "none" ? line : paint(diffColour(line), line))).join("\n"),
    );
  };
}

/** For --json, where the diff is part of the reply. */
export async function withDiff<T>(
  ask: (onEvent: (event: ChangeEvent) => void) => Promise<T>,
): Promise<{ reply: T; diff: string }> {
  let diff = "";
  const reply = await ask((event) => void (diff += "diff" in event ? event.diff : ""));
  return { reply, diff };
}

export function pathLines({ files, count }: Paths, most = Infinity): string[] {
  const rows = files.slice(0, most).map((file) => [paint(COLOURS[file.kind], file.kind), nameOf(file)]);
  const more = count > rows.length ? [`and ${count - rows.length} more`] : [];
  return [...table(rows), ...more].map((line) => `  ${line}`);
}

function nameOf({ path, from, covered, detail }: PathChange): string {
  return (
    (from === undefined ? "" : `${visible(from)} → `) +
    visible(path) +
    (detail ? paint("dim", ` (${visible(detail)})`) : "") +
    (covered ? "" : paint("dim", " (not covered)"))
  );
}
