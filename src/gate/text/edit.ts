import { Failure } from "../../wire/result.ts";
import { doubtful } from "./characters.ts";
import { BOM, decode, encode, encodingByBom } from "./encoding.ts";
import { occurrencesIn, withLf, type Occurrence } from "./occurrences.ts";
import { cannotHold, spell, spellNew, splice, textFileOf, type TextFile } from "./splice.ts";

const NAMED_LINES = 10;
/** Each one is held in memory until the file is put together. */
const MOST_OCCURRENCES = 1_000_000;

interface Edit {
  old: string;
  new: string;
  all?: boolean | undefined;
}

/** `lines` has the first line, from 1, of each occurrence that was replaced. */
export function editBytes(path: string, before: Buffer, edit: Edit): { bytes: Buffer; lines: number[] } {
  if (edit.old === "") {
    throw new Failure("invalid_input", "`old` is empty.\nGive the text to replace, or use `write`.");
  }
  if (edit.old === edit.new) {
    throw new Failure("invalid_input", "`old` and `new` are the same.\nPut the changed text in `new`.");
  }
  const file = textFileOf(path, before);
  // Line endings follow the file, unless the edit is about them.
  const hasCr = edit.old.includes("\r");
  const anyEnding = !hasCr || (!/\r(?!\n)/.test(edit.old) && withLf(edit.old) !== withLf(edit.new));
  const { old, new: fresh } = hasCr && anyEnding ? { old: withLf(edit.old), new: withLf(edit.new) } : edit;

  const found = find(file, old, anyEnding, edit.all === true);
  const units = spellNew(file, fresh);
  const adapt = anyEnding && file.units.includes("\r\n") ? withEndings(file, old, units) : () => units;
  const splices = found.map((each) => ({ start: each.start, end: each.end, units: adapt(each) }));
  return { bytes: splice(file, splices), lines: found.map((each) => each.line) };
}

/** What `write` stores: UTF-8, unless the file's BOM says otherwise. A BOM is kept. */
export function rewriteBytes(path: string, before: Buffer | undefined, content: string): Buffer {
  const marked = before && encodingByBom(before);
  const encoding = marked ?? "utf-8";
  const bytes = encode(marked && !content.startsWith(BOM) ? BOM + content : content, encoding);
  if (bytes === undefined) throw cannotHold(path, encoding, content);
  return bytes;
}

function find(file: TextFile, old: string, anyEnding: boolean, all: boolean): Occurrence[] {
  const wanted = spell(file, old);
  const most = (all ? MOST_OCCURRENCES : NAMED_LINES) + 1;
  const found = wanted ? occurrencesIn(file, { wanted, anyEnding, overlapping: !all, most }) : [];
  if (found.length === 0)
    throw new Failure("conflict", `\`old\` is not in ${file.path}.\n${hint(file, old)}`);
  if (found.length > 1 && !all) {
    const lines = found.map((each, index) => (index < NAMED_LINES ? each.line : "and more"));
    throw new Failure(
      "conflict",
      `\`old\` stands more than once in ${file.path}, at lines ${lines.join(", ")}.\n` +
        "Add the text around the one you mean, or set `all`.",
    );
  }
  if (found.length > MOST_OCCURRENCES) {
    throw new Failure(
      "too_large",
      `\`old\` stands more than ${MOST_OCCURRENCES} times in ${file.path}.\nChange it with a command instead.`,
    );
  }
  const unsafe = doubtful(file, found);
  if (unsafe) {
    throw new Failure(
      "conflict",
      `The encoding of ${file.path} is uncertain, and at line ${unsafe.line} \`old\` may cut a character in two.\n` +
        "Extend `old` to a space or to the end of the line on each side.",
    );
  }
  return found;
}

/** Gives each LF of the new text the ending that it replaces. Lines that close both texts keep their own. */
function withEndings(file: TextFile, old: string, units: string): (found: Occurrence) => string {
  const oldLines = (spell(file, old) ?? "").split("\n");
  const newLines = units.split("\n");
  const extra = newLines.length - oldLines.length;
  const lastChanged = newLines.findLastIndex((line, index) => line !== oldLines[index - extra]);
  return ({ start, end, ending }) => {
    const endings = file.units.slice(start, end).match(/\r?\n/g) ?? [];
    let index = -1;
    return units.replace(/\r?\n/g, (given) => {
      const replaced = endings[++index > lastChanged ? index - extra : index];
      return given === "\n" ? (replaced ?? endings.at(-1) ?? ending) : given;
    });
  };
}

function hint(file: TextFile, old: string): string {
  const text = squeeze(decode(file.bytes, file.encoding));
  const lineOf = (part: string): number | undefined => {
    const at = part === "" ? -1 : text.indexOf(part);
    return at === -1 ? undefined : text.slice(0, at).split("\n").length;
  };
  const wanted = squeeze(old).trim();
  const whole = lineOf(wanted);
  if (whole !== undefined) {
    return decode(file.bytes, file.encoding).includes(old)
      ? `It shows at line ${whole}, but the bytes there are not plain ${file.encoding}. Use a shorter \`old\`, or \`patch\`.`
      : `It matches but for whitespace at line ${whole}. Read that part and copy it exactly.`;
  }
  const first = lineOf(wanted.split("\n", 1)[0] ?? "");
  return first === undefined
    ? "Read the file again and copy the text exactly, without line numbers."
    : `Its first line is at line ${first}, but what follows differs. Read that part and copy it exactly.`;
}

function squeeze(text: string): string {
  return text.replace(/[^\S\n]+/g, "");
}
