import { type Command, InvalidArgumentError, Option } from "commander";
import { asWord } from "../base/quoted.ts";

const UNIT_MS: Record<string, number | undefined> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export interface InProject {
  project?: string;
}

export function projectOption(description = "the project; by default, the one that you are in"): Option {
  return new Option("--project <name>", description);
}

export function where({ project }: InProject): { project: string | undefined; cwd: string } {
  return { project, cwd: process.cwd() };
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

/** In milliseconds. */
export function spanOf(text: string): number {
  if (!(millisecondsIn(text) > 0)) throw new InvalidArgumentError("Give a span such as 30m, 1h or 7d.");
  return millisecondsIn(text);
}

function millisecondsIn(text: string): number {
  const [, count, unit = ""] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  return Number(count) * (UNIT_MS[unit] ?? Number.NaN);
}

export function sinceOption(): Option {
  return new Option("--since <time>", "a span such as 30m, 2h or 7d, or a date").argParser(timeOf);
}

/** For an option that can be given several times. */
export function gather(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a list that is written with commas, and can be given several times. */
export function wordsIn(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(",")
      .map((word) => word.trim())
      .filter(Boolean),
  ];
}

/** The same, for words from a fixed set. */
export function listFrom<Word extends string>(
  known: readonly Word[],
  plural: string,
): (text: string, earlier?: Word[]) => Word[] {
  return (text, earlier) =>
    wordsIn(text, earlier).map((word) => {
      const found = known.find((each) => each === word.toLowerCase());
      if (!found) throw new InvalidArgumentError(`The ${plural} are ${known.join(", ")}.`);
      return found;
    });
}

export function timeOf(text: string): number {
  const time = /^\d{4}-\d\d-\d\d/.test(text)
    ? Date.parse(text.length === 10 ? `${text}T00:00` : text)
    : Date.now() - millisecondsIn(text);
  if (Number.isNaN(time))
    throw new InvalidArgumentError("Give a span such as 2h, or a date such as 2027-01-31.");
  return time;
}

/** One word is a line of shell. Several are one command and its arguments. */
export function commandLine(words: string[]): string {
  if (words.length === 1) return words.join("");
  return words.map(asWord).join(" ");
}

/** Adds a command whose help starts with an example. */
export function define(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const text = examples.map((example) => `  interlock ${example}\n`).join("");
  return parent.command(usage).description(description).addHelpText("before", `Example:\n${text}`);
}
