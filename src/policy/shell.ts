// The one place that knows the shell parser.
import { type Command, forEachChild, parse, type SyntaxNode, type Word } from "unbash";
import { LIMITS } from "../base/limits.ts";
import { Failure } from "../wire/result.ts";
import { unwrap, type Words } from "./wrappers.ts";

export interface ShellLine {
  /** Every simple command in the line, and every command that one of those is told to run. */
  commands: Words[];
  /** The files that are redirected to the input of a command. */
  inputs: string[];
}

interface Analysis extends ShellLine {
  /** Scripts inside scripts are read again, so the work is bounded as well as the depth. */
  budget: number;
}

export function analyse(line: string): ShellLine {
  if (Buffer.byteLength(line) > LIMITS.commandBytes) {
    throw new Failure(
      "too_large",
      `The command is over ${LIMITS.commandBytes / 1024} KB.\nWrite it to a file and run that.`,
    );
  }
  const found: Analysis = { commands: [], inputs: [], budget: LIMITS.shellWork };
  visit(parse(line), found, 0);
  return { commands: found.commands, inputs: found.inputs };
}

/** The words of a line that is one simple command, such as the pattern of a rule. */
export function plainWords(line: string): string[] | undefined {
  const { commands, errors } = parse(line);
  const command = commands.length === 1 && !errors?.length ? commands[0]?.command : undefined;
  if (command?.type !== "Command" || !command.name) return undefined;
  if (command.prefix.length > 0 || command.redirects.length > 0) return undefined;
  const words = wordsOf(command);
  return words.every((word) => word !== undefined) ? [...words] : undefined;
}

function visit(node: SyntaxNode, found: Analysis, depth: number): void {
  if (node.type === "Command" && node.name) record(wordsOf(node), inputOf(node), found, depth);
  if (node.type === "Redirect" && node.target && ["<", "<>"].includes(node.operator)) {
    const file = valueOf(node.target);
    if (file !== undefined) found.inputs.push(file);
  }
  const inner = node.type === "Script" || node.type === "CompoundList" ? deeper(depth) : depth;
  forEachChild(node, (child) => visit(child, found, inner));
}

function record(words: Words, input: string | undefined, found: Analysis, depth: number): void {
  if (words.length === 0) return;
  found.commands.push(words);
  for (const inner of unwrap(words, input)) {
    found.budget -= inner.length;
    if (found.budget < 0) throw tooInvolved();
    if (typeof inner === "string") visit(parse(inner), found, depth);
    else record(inner, input, found, deeper(depth));
  }
}

function deeper(depth: number): number {
  if (depth >= LIMITS.shellDepth) throw tooInvolved();
  return depth + 1;
}

function tooInvolved(): Failure {
  return new Failure("too_large", "The line nests commands too deeply to be judged.\nSplit it up.");
}

const EXPANSIONS = new Set<SyntaxNode["type"]>([
  "SimpleExpansion",
  "ParameterExpansion",
  "CommandExpansion",
  "ArithmeticExpansion",
  "ProcessSubstitution",
]);

function wordsOf(command: Command): Words {
  const words = command.name ? [command.name, ...command.args] : [];
  const script = takesScript(words.map((word) => word.text));
  return words.map((word) => {
    if (word.type === "Assignment") return word.text;
    // A script keeps its expansions as text, so that the commands around them are still seen.
    return script && /\s/.test(word.value) ? word.value : valueOf(word);
  });
}

/** The one expansion that is known beforehand is the current folder at the start of a path. */
function valueOf(word: Word): string | undefined {
  if (!expands(word)) return word.value;
  const value = word.value.replace(/(?<=^|=)(?:\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`)(?=\/|$)/, ".");
  return value === word.value || /[$`(]/.test(value) ? undefined : value;
}

function takesScript(words: string[]): boolean {
  return words.some((word) => word === "eval" || /^-[a-z]*c$/.test(word));
}

function expands(node: SyntaxNode): boolean {
  let found = EXPANSIONS.has(node.type);
  if (!found) forEachChild(node, (child) => (found ||= expands(child)));
  return found;
}

function inputOf(command: Command): string | undefined {
  const redirect = command.redirects.findLast((each) => each.type !== "Redirect");
  return redirect?.type === "HereDoc" ? redirect.body.text : redirect?.target?.value;
}
