import { type Format, lineEndOf } from "./format.ts";

/** A file that is one list, of lines, such as git's `info/exclude`. */
export const lines: Format = {
  empty: "",
  parse: (text) => ({ data: split(text).map((line) => line.replace(/\r?\n$/, "")) }),
  put: (text, _at, line) =>
    text + (/[^\n]$/.test(text) ? lineEndOf(text) : "") + String(line) + lineEndOf(text),
  drop: (text, [index]) => split(text).toSpliced(Number(index), 1).join(""),
};

function split(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
