// What a command is told to run.
import { basename } from "node:path";
import { partsOfFind } from "../programs/find.ts";
import { unversioned } from "../programs/launch.ts";
import { type Arguments, argumentsOf, type Syntax } from "./arguments.ts";
import { isPlainOption } from "./builtins.ts";
import { ANY_WORD, ANY_WORDS, type Field, isSingle, literal } from "./field.ts";
import type { ShellCall } from "./line.ts";
import { UNLISTED_VALUED, type Wrapper, WRAPPERS } from "./wrapper-table.ts";

export interface InnerCommand {
  fields: readonly Field[];
  /** `NAME=value` sets a variable for it, and a bare name takes one away. */
  variables?: readonly Field[];
  folder?: Field | undefined;
}

export interface InnerScript {
  /** Nothing, if it is read from the input. */
  script: Field | undefined;
  /** `$0` and on. */
  parameters: readonly Field[];
  posix: boolean;
  /** The options that make the shell read start-up files. */
  logins: readonly Field[];
}

export interface Wrapping {
  /** That of the command itself. */
  role: ShellCall["role"];
  /** Whether what it runs is found and started just as the analysis has it. */
  plain: boolean;
  /** Whether its own words leave open what it runs. */
  unsure: boolean;
  inner: (InnerCommand | InnerScript)[];
}

const MOST_STARTS = 16;
const SHELLS = /^(ba|da|k|z)?sh$/;
const LOGIN = /^(--login|-(?=.*l)[a-zA-Z]+)$/;
/** An `o` takes the next word wherever it stands among the letters, so it is known only at their end. */
const STARTING = /^(--(login|noprofile|norc)|-[cleuxvfCE]+o?)$/;
const YARN: Syntax = { valued: "--cwd --from --include --exclude -j --jobs", leading: true };

export function unwrap([first, ...args]: readonly Field[]): Wrapping | undefined {
  const program = basename(literal(first) ?? "");
  if (program === "find") return findActions(args);
  if (SHELLS.test(program)) return shellWork(program, args);
  if (program === "yarn") {
    const [verb, ...rest] = argumentsOf(args, YARN).operands;
    if (verb?.text === "workspace" || (verb?.text === "workspaces" && rest[0]?.text === "foreach"))
      return mentioning([{ text: program }, ...argumentsOf(rest.slice(1), YARN).operands]);
  }
  const longer = WRAPPERS.get(`${program} ${args[0]?.text}`);
  const wrapper = longer ?? WRAPPERS.get(program);
  return wrapper && wrapped(program, wrapper, longer ? args.slice(1) : args);
}

function mentioning(fields: readonly Field[]): Wrapping {
  return { role: "program", plain: false, unsure: false, inner: [{ fields }] };
}

function wrapped(program: string, wrapper: Wrapper, args: readonly Field[]): Wrapping {
  const strict = argumentsOf(args, { ...wrapper, leading: true });
  const valued = `${wrapper.valued ?? ""} ${UNLISTED_VALUED}`;
  const parsed =
    strict.unlisted && wrapper.plain ? argumentsOf(args, { ...wrapper, valued, leading: true }) : strict;
  const { operands } = parsed;
  const assigned = wrapper.assigns ? operands.findIndex(({ text }) => !text.includes("=")) : 0;
  const skipped = operands.slice(0, wrapper.operands ?? (assigned < 0 ? Infinity : assigned));
  const fields = parsed.has(wrapper.inert ?? "") ? [] : operands.slice(skipped.length);
  if (!wrapper.plain) return mentioning(wrapper.fetches ? unversioned(fields) : fields);

  const [folder, ...more] = parsed.valuesOf(wrapper.moves ?? "");
  const variables = wrapper.assigns ? [...parsed.valuesOf("-u --unset"), ...skipped] : [];
  return {
    // With no command, env prints the environment.
    role: program === "env" && fields.length === 0 ? "program" : "wrapper",
    plain: true,
    unsure:
      strict.unlisted ||
      strict.loose ||
      more.length > 0 ||
      !skipped.every(isSingle) ||
      fields[0]?.text === "-" ||
      // Find may hand on more names than the one that the wrapper takes for itself.
      (fields.length === 0 && args.some(({ beneath }) => beneath)),
    inner: [{ fields: program === "xargs" ? withInput(parsed, fields) : fields, variables, folder }],
  };
}

/** xargs adds its input to the command, or puts it in place of a marker. A later count turns the marker off. */
function withInput(parsed: Arguments, fields: readonly Field[]): Field[] {
  const command = fields.length > 0 ? fields : [{ text: "echo" }];
  const last = parsed.options.findLast(({ name }) => /^(-I|-i|--replace)$/.test(name));
  if (!last) return [...command, ANY_WORDS];
  const marker = last.value ? (literal(last.value) ?? "") : "{}";
  const filled = command.map((field) => openedAt(field, marker));
  return parsed.has("-n --max-args -L -l --max-lines") ? [...filled, ANY_WORDS] : filled;
}

function openedAt(field: Field, marker: string): Field {
  if (literal(field)?.includes(marker) === false) return field;
  // The marker may begin in the known part of a word, and end in the rest.
  const at = field.text.indexOf(field.open ? marker.charAt(0) : marker);
  const open = isSingle(field) ? "word" : "words";
  return {
    text: field.glob ? "" : field.text.slice(0, at < 0 ? undefined : at),
    open,
    rough: field.rough ?? field.text,
  };
}

function findActions(args: readonly Field[]): Wrapping {
  const { starts, actions, understood } = partsOfFind(args);
  const follows = args.some(({ text }) => /^-(L|H|follow|files0-from)$/.test(text));
  const paths = starts.length > MOST_STARTS ? [undefined] : starts.map(literal);
  const found = (inPlace: boolean): Field[] => {
    const unknown: Field = { text: "./", open: "word", rough: "{}" };
    if (inPlace || follows || paths.includes(undefined)) return [unknown, { ...unknown, rough: "…" }];
    return paths.map((text = "") => ({ text, open: "word", beneath: true, rough: "{}" }));
  };
  const inner = actions.map(({ fields, inPlace }) => ({
    fields: fields.flatMap((field, index) => {
      if (literal(field) !== "{}") return openedAt(field, "{}");
      // Before the last word, only one name can stand in its place.
      const names = found(inPlace);
      return index === fields.length - 1 || names.length === 1 ? names : { ...ANY_WORD, rough: "{}" };
    }),
    folder: inPlace ? ANY_WORD : undefined,
  }));
  return { role: "program", plain: true, unsure: !understood, inner };
}

function shellWork(program: string, args: readonly Field[]): Wrapping {
  let count = 0;
  for (let word = args[0]?.text ?? ""; /^[-+]/.test(word); word = args[count]?.text ?? "")
    count += /^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$/.test(word) ? 2 : 1;
  const [options, [operand, ...parameters]] = [args.slice(0, count), args.slice(count)];
  const inline = options.some(({ text }) => /^-[a-zA-Z]*c/.test(text));
  if (!inline && operand && !options.some(({ text }) => /^-[a-z]*s/.test(text)))
    return { ...mentioning([operand, ...parameters]), unsure: literal(operand) === undefined };

  // A lone dash ends the options.
  const isKnown = (option: Field): boolean =>
    STARTING.test(literal(option) ?? "") || (option.text.length > 1 && isPlainOption(option));
  // The parser reads bash, so what another shell is given can only be searched for commands.
  const plain = inline && /^(ba|da)?sh$/.test(program);
  const logins = options.filter(({ text }) => LOGIN.test(text));
  const script = inline ? (operand ?? ANY_WORD) : undefined;
  return {
    role: plain ? "wrapper" : "program",
    plain,
    unsure: inline ? plain && !options.every(isKnown) : !/^--(version|help)$/.test(options[0]?.text ?? ""),
    inner: [{ script, parameters, posix: program !== "bash", logins }],
  };
}
