// Results go to standard output, and talk to standard error.
import { stripVTControlCharacters, styleText } from "node:util";
import { Option } from "commander";
import { visible, visibleLines } from "../wire/visible.ts";

export type Colour = Parameters<typeof styleText>[0];

export interface Json {
  json?: boolean;
}

const PROGRESS_MS = 5000;

let quiet = false;
let progressShown = false;
let progressAt = 0;

export function beQuiet(): void {
  quiet = true;
}

export function jsonOption(): Option {
  return new Option("--json", "print JSON");
}

/** Colour, where standard output takes it and NO_COLOR is not set. */
export function paint(format: Colour, text: string): string {
  return styleText(format, text, { stream: process.stdout });
}

export function print(...lines: string[]): void {
  clearProgress();
  if (lines.length > 0) process.stdout.write(`${lines.join("\n")}\n`);
}

export function say(text: string): void {
  if (!quiet) complain(text);
}

/** On a terminal, one line that is written over. Elsewhere, a line now and then. */
export function showProgress(text: string): void {
  if (quiet) return;
  if (process.stderr.isTTY) {
    process.stderr.write(`\r${visible(text)}\u001B[K`);
    progressShown = true;
  } else if (Date.now() - progressAt > PROGRESS_MS) {
    complain(text);
    progressAt = Date.now();
  }
}

/** Call it before anything else is written. */
export function clearProgress(): void {
  if (progressShown) process.stderr.write("\r\u001B[K");
  progressShown = false;
}

export function warn(text: string): void {
  complain(`Warning: ${text}`);
}

export function complain(text: string): void {
  clearProgress();
  process.stderr.write(`${visibleLines(text).join("\n")}\n`);
}

/** JSON that is also safe on a terminal: what `visible` would escape is written as \u escapes. */
export function toJson(value: unknown, indent?: number): string {
  const escape = (char: string): string =>
    visible(char) === char
      ? char
      : char
          .split("")
          .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
          .join("");
  return JSON.stringify(value, undefined, indent).replace(/[^\n -~]/gu, escape);
}

export function report<T>({ json }: Json, value: T, describe: (value: T) => string[]): void {
  print(...(json ? [toJson(value, 2)] : describe(value)));
}

/** An empty listing says how to fill it. */
export function listing<T>(
  options: Json,
  items: T[],
  empty: string,
  describe: (items: T[]) => string[],
): void {
  if (items.length === 0 && !options.json) say(empty);
  else report(options, items, describe);
}

export function table(rows: string[][]): string[] {
  const widthOf = (cell = ""): number => stripVTControlCharacters(cell).length;
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 0),
  );
  const pad = (cell: string, column: number): string =>
    cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}

export function heading(...names: string[]): string[] {
  return names.map((name) => paint("dim", name));
}

/** One safe line of at most `width` characters. */
export function brief(text: string, width = 80): string {
  const line = visible(text);
  return line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line;
}

export function localTime(at: string): string {
  return new Date(at).toLocaleString("sv");
}

export function paintEffect(effect: "allow" | "ask" | "deny"): string {
  return paint(({ allow: "green", ask: "yellow", deny: "red" } as const)[effect], effect);
}
