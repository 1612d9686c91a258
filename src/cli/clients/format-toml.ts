import { parse, patch, stringify } from "@decimalturn/toml-patch";
import { type Format, isTable, lineEndOf, type Path, valueAt, withValue } from "./format.ts";

export const toml: Format = {
  empty: "",
  parse(text) {
    try {
      return { data: parse(text) };
    } catch (error) {
      return { brokenLine: Number(valueAt(error, ["line"]) ?? 1) };
    }
  },
  put(text, at, value) {
    const data: unknown = parse(text);
    const added = valueAt(data, at) === undefined ? insert(text, at, value) : undefined;
    return added ?? patch(text, withValue(data, at, value));
  },
  drop: (text, at) => patch(text, withValue(parse(text), at, undefined)),
};

/**
 * toml-patch may put a new key between a comment and the table that it describes, and later remove the
 * comment along with the key. So a key goes first in its table, and a new table last in the file.
 */
function insert(text: string, at: Path, value: unknown): string | undefined {
  if (typeof at.at(-1) === "number") return undefined;
  const newLine = lineEndOf(text);
  const [table, rows] = isTable(value) ? [at, value] : [at.slice(0, -1), withValue({}, at.slice(-1), value)];
  const body = stringify(rows, { inlineTableStart: 0, newLine });
  if (table.length === 0) return body + (/^[#[]/.test(text) ? newLine : "") + text;
  const header = table.map((key) => (/^[\w-]+$/.test(String(key)) ? key : JSON.stringify(key))).join(".");
  const headerLine = new RegExp(`^\\[${RegExp.escape(header)}\\].*\\r?\\n`, "m");
  if (headerLine.test(text)) return text.replace(headerLine, (line) => line + body);
  const gap = text === "" ? "" : newLine.repeat(text.endsWith("\n") ? 1 : 2);
  const appended = `${text}${gap}[${header}]${newLine}${body}`;
  return "data" in toml.parse(appended) ? appended : undefined;
}
