import { type Command, InvalidArgumentError, Option } from "commander";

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

/** One word is a line of shell. Several are one command and its arguments. */
export function commandLine(words: string[]): string {
  if (words.length === 1) return words.join("");
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** Adds a command whose help starts with an example. */
export function define(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const text = examples.map((example) => `  interlock ${example}\n`).join("");
  return parent.command(usage).description(description).addHelpText("before", `Example:\n${text}`);
}
