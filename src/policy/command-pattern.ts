import { basename } from "node:path";
import { plainWords } from "./shell.ts";
import { fits } from "./wildcard.ts";
import type { Words } from "./wrappers.ts";

export interface CommandPattern {
  program: string;
  /** Words that the command's operands start with, such as `push`. */
  operands: string[];
  /** Options that may stand anywhere, with `-rf` taken apart. */
  options: string[];
}

/**
 * Global options that take the next word. For a program that is not listed, the word after any
 * option might be its value, and both readings are tried.
 */
const VALUED_OPTIONS = new Map([
  ["git", new Set(["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"])],
]);

export function parseCommandPattern(text: string): CommandPattern {
  const [program, ...rest] = plainWords(text) ?? [];
  if (!program) throw new Error("run(…) takes the first words of one command, such as run(git push)");
  const words = rest.at(-1) === "*" ? rest.slice(0, -1) : rest;
  return {
    program: basename(program),
    operands: words.filter((word) => !isOption(word)),
    options: words.filter(isOption).flatMap(spellings),
  };
}

export function matchesCommand(pattern: CommandPattern, words: Words): boolean {
  const program = basename(words[0] ?? "");
  if (!program || !fitsWord(pattern.program, program)) return false;
  const args = words.slice(1);
  const options = args.filter(isOption).flatMap((option) => [option, ...spellings(option), nameOf(option)]);
  return (
    pattern.options.every((wanted) => options.some((option) => fits(wanted, option))) &&
    startsWithOperands(pattern.operands, args, VALUED_OPTIONS.get(program))
  );
}

function startsWithOperands(wanted: string[], args: Words, valued: Set<string> | undefined): boolean {
  let matched = 0;
  for (const [index, word] of args.entries()) {
    const next = wanted[matched];
    if (next === undefined) break;
    const previous = args[index - 1];
    const global = valued !== undefined && matched === 0;
    if (isOption(word) || (global && valued.has(previous ?? ""))) continue;
    if (word !== undefined && fitsWord(next, word)) matched++;
    else if (global || !isOption(previous) || previous?.includes("=")) return false;
  }
  return matched === wanted.length;
}

/** `push:*` covers `push` too, as it does in the clients whose rules people copy. */
function fitsWord(pattern: string, word: string): boolean {
  return fits(pattern, word) || pattern === `${word}:*`;
}

function isOption(word: string | undefined): word is `${"-" | "+"}${string}` {
  return word !== undefined && word.length > 1 && /^[-+]/.test(word);
}

function spellings(option: string): string[] {
  return /^-[a-z]+$/i.test(option) ? Array.from(option.slice(1), (letter) => `-${letter}`) : [option];
}

function nameOf(option: string): string {
  return option.replace(/=.*/s, "");
}
