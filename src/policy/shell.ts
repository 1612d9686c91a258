// The one place that knows the shell parser.
import {
  type Command,
  forEachChild,
  type ParameterExpansionPart,
  parse,
  type SyntaxNode,
  type Word,
  type WordPart,
} from "unbash";
import { LIMITS } from "../base/limits.ts";
import { Failure } from "../wire/result.ts";
import { unwrap, type Words } from "./wrappers.ts";

/** The operands of the `cd` and `pushd` commands in force, in order. Nothing, if one is known only at run time. */
export type Folders = readonly string[] | undefined;

interface ShellCall {
  /** With brace lists written out. */
  words: Words;
  folders: Folders;
}

export interface ShellLine {
  /** Every simple command in the line, and every command that one of those is told to run. */
  commands: Words[];
  /** The files that are redirected to the input of a command. */
  inputs: string[];
  /** The same commands, each with where it runs. */
  calls: ShellCall[];
  /** The files that a redirect empties. */
  outputs: { file: string; folders: Folders }[];
}

/** What is known about a script before it runs. With this, its variables are followed too. */
export interface Foresight {
  variables: Map<string, string | undefined>;
  /** What a substitution of these commands prints. */
  outputOf(commands: Words[]): string | undefined;
}

interface Analysis extends ShellLine {
  foresight: Foresight | undefined;
  /** Scripts inside scripts are read again, so the work is bounded as well as the depth. */
  budget: number;
  lists: Map<Words[number], Words>;
}

/** What a command leaves for the next one. Every `cd` is taken to happen, and to succeed. */
interface Shell {
  folders: Folders;
  pushed: Folders[];
}

const READING = new Set(["<", "<>"]);
const TRUNCATING = new Set([">", ">|", "&>"]);
const ENCLOSING = new Set<SyntaxNode["type"]>([
  "Command",
  "Subshell",
  "Function",
  "Coproc",
  "CommandExpansion",
  "ProcessSubstitution",
]);
const IN_SAME_SHELL = new Set<Words[number]>(["builtin", "command", "eval"]);
const BRACE_LIST = /\{([^{},]*,[^{}]*)\}/;
const MOST_LISTED = 64;

export function analyse(line: string, foresight?: Foresight): ShellLine {
  if (Buffer.byteLength(line) > LIMITS.commandBytes) {
    throw new Failure(
      "too_large",
      `The command is over ${LIMITS.commandBytes / 1024} KB.\nWrite it to a file and run that.`,
    );
  }
  const result: ShellLine = { commands: [], inputs: [], calls: [], outputs: [] };
  visit(
    parse(line),
    { ...result, foresight, budget: LIMITS.shellWork, lists: new Map() },
    { folders: [], pushed: [] },
    0,
  );
  return result;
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

function visit(node: SyntaxNode, found: Analysis, shell: Shell, depth: number): void {
  const start = { ...shell };
  if (node.type === "Command" && node.name) {
    noteLists(node, found);
    record(wordsOf(node, found.foresight), inputOf(node), found, shell, depth);
  }
  if (node.type === "Assignment" && node.value.type === "Word" && !node.append)
    found.foresight?.variables.set(node.name, foreseen(node.value, found.foresight));
  if (node.type === "Redirect" && node.target) {
    const file = valueOf(node.target);
    if (file !== undefined && READING.has(node.operator)) found.inputs.push(file);
    if (file !== undefined && TRUNCATING.has(node.operator))
      found.outputs.push({ file, folders: shell.folders });
  }
  const inner = node.type === "Script" || node.type === "CompoundList" ? deeper(depth) : depth;
  forEachChild(node, (child) => visit(child, found, standsApart(child, node) ? { ...start } : shell, inner));
}

/** Whether a child runs where its parent began, and keeps any `cd` to itself. */
function standsApart(child: SyntaxNode, parent: SyntaxNode): boolean {
  if (parent.type === "Pipeline") return parent.commands.length > 1;
  if (parent.type === "Statement") return parent.background === true;
  return child.type === "Redirect" || ENCLOSING.has(parent.type);
}

function record(words: Words, input: string | undefined, found: Analysis, shell: Shell, depth: number): void {
  if (words.length === 0) return;
  found.commands.push(words);
  found.calls.push({
    words: words.flatMap((word) => found.lists.get(word) ?? [word]),
    folders: shell.folders,
  });
  changeFolder(words, shell);
  const own = IN_SAME_SHELL.has(words[0]) ? shell : { ...shell };
  for (const inner of unwrap(words, input)) {
    found.budget -= inner.length;
    if (found.budget < 0) throw tooInvolved();
    if (typeof inner === "string") visit(parse(inner), found, own, depth);
    else record(inner, input, found, own, deeper(depth));
  }
}

function changeFolder([program, ...args]: Words, shell: Shell): void {
  if (program === "popd") [shell.folders, ...shell.pushed] = shell.pushed;
  if (program === "pushd") shell.pushed = [shell.folders, ...shell.pushed.slice(0, LIMITS.shellDepth)];
  if (program !== "cd" && program !== "pushd") return;
  const operands = args.filter((word) => !/^-[-LPe]+$/.test(word ?? ""));
  const [target] = program === "cd" && operands.length === 0 ? ["~"] : operands;
  const before = foldersFor(target ?? "", shell.folders);
  const known = before && before.length < LIMITS.shellDepth && target !== undefined && !/^[-+]/.test(target);
  shell.folders = known ? [...before, target] : undefined;
}

/** The folders that a path depends on: none, if it starts at the top or at home. */
export function foldersFor(path: string, folders: Folders): Folders {
  return /^[/~]/.test(path) ? [] : folders;
}

/** Words pass through wrappers as text, so their brace lists are kept by that text. */
function noteLists(command: Command, found: Analysis): void {
  for (const word of command.args) {
    if (word.type !== "Word" || !word.parts?.some((part) => part.type === "BraceExpansion")) continue;
    const value = valueOf(word);
    if (value === undefined || value.length > LIMITS.pathChars) continue;
    let words = [value];
    while (words.length <= MOST_LISTED && words.some((each) => BRACE_LIST.test(each)))
      words = words.flatMap(unfold);
    if (words.length <= MOST_LISTED) found.lists.set(value, [...new Set(words)]);
  }
}

function unfold(word: string): string[] {
  const items = BRACE_LIST.exec(word)?.[1]?.split(",", MOST_LISTED + 1);
  return items?.map((item) => word.replace(BRACE_LIST, () => item)) ?? [word];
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

function wordsOf(command: Command, foresight?: Foresight): Words {
  const words = command.name ? [command.name, ...command.args] : [];
  const script = takesScript(words.map((word) => word.text));
  return words.map((word) => {
    if (word.type === "Assignment") return word.text;
    const known = foresight && foreseen(word, foresight);
    if (known !== undefined) return known;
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

function foreseen(node: Word | WordPart, foresight: Foresight): string | undefined {
  switch (node.type) {
    case "Word":
    case "DoubleQuoted": {
      const parts = node.parts?.map((part) => foreseen(part, foresight)) ?? [
        "value" in node ? node.value : "",
      ];
      const length = parts.reduce((sum, part) => sum + (part?.length ?? Infinity), 0);
      return length <= LIMITS.pathChars ? parts.join("") : undefined;
    }
    case "SimpleExpansion":
      return foresight.variables.get(node.text.slice(1));
    case "ParameterExpansion":
      return node.prefix ? undefined : operated(foresight.variables.get(node.parameter), node, foresight);
    case "CommandExpansion": {
      const commands = (node.script?.commands ?? []).flatMap(({ command }) =>
        command.type === "AndOr" ? command.commands : [command],
      );
      return foresight.outputOf(
        commands.map((each) => (each.type === "Command" ? wordsOf(each, foresight) : [])),
      );
    }
    default:
      return "value" in node ? node.value : undefined;
  }
}

/** Knows defaults, and the removals that stand for `dirname` and `basename`. */
function operated(
  value: string | undefined,
  { operation }: ParameterExpansionPart,
  foresight: Foresight,
): string | undefined {
  if (!operation) return value;
  if (operation.type === "Default" && /[-=]/.test(operation.operator))
    return value ?? foreseen(operation.operand, foresight);
  const removal = operation.type === "Remove" ? operation.operator + operation.operand.text : "";
  if (removal === "##*/") return value?.split("/").at(-1);
  const levels = /^%(\/\*)+$/.test(removal) ? (removal.length - 1) / 2 : 0;
  return levels > 0 ? value?.split("/").slice(0, -levels).join("/") : undefined;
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
