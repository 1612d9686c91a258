// A config file's text as data. Text is `null` where there is no file.
import { extname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Failure } from "../../wire/result.ts";
import { json } from "./format-json.ts";
import { lines } from "./format-lines.ts";
import { toml } from "./format-toml.ts";
import { type Format, isTable, type Path, valueAt, withValue } from "./format.ts";

const BOM = "\uFEFF";

export function dataOf(file: string, text: string | null): unknown {
  const parsed = formatOf(file).parse(bodyOf(file, text));
  // Cloning gives every table the ordinary prototype, so that values can be compared.
  if ("data" in parsed) return structuredClone(parsed.data);
  throw new Failure(
    "conflict",
    `${file}:${parsed.brokenLine} has a syntax error.\nMend that line, then try again. Nothing was changed.`,
  );
}

/** Sets a value, or removes it if `value` is undefined. The result is read back, to prove that nothing else changed. */
export function edited(file: string, text: string | null, at: Path, value: unknown): string {
  const data = dataOf(file, text);
  const result = fits(data, at) ? attempt(formatOf(file), bodyOf(file, text), at, value) : undefined;
  if (result && isDeepStrictEqual(contentOf(result.data), contentOf(withValue(data, at, value)))) {
    return text?.startsWith(BOM) ? BOM + result.text : result.text;
  }
  throw new Failure(
    "conflict",
    `${at.join(".")} in ${file} cannot be changed safely.\n` +
      "Look for a repeated key or a value of the wrong kind there, then try again. Nothing was changed.",
  );
}

export function isBlank(file: string, text: string | null): boolean {
  return bodyOf(file, text).replaceAll(/\s/g, "") === formatOf(file).empty.trim();
}

/** Whether everything above `at` is absent, or the table or list that the path takes it for. */
function fits(data: unknown, at: Path): boolean {
  return at.every((key, depth) => {
    const parent = valueAt(data, at.slice(0, depth));
    return parent === undefined || (typeof key === "number" ? Array.isArray(parent) : isTable(parent));
  });
}

function attempt(
  format: Format,
  body: string,
  at: Path,
  value: unknown,
): { text: string; data: unknown } | undefined {
  try {
    const text = value === undefined ? format.drop(body, at) : format.put(body, at, value);
    const parsed = format.parse(text);
    return "data" in parsed ? { text, data: parsed.data } : undefined;
  } catch {
    return undefined;
  }
}

/** In TOML a table that was only implied goes with its last key, so empty tables do not count. */
function contentOf(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(contentOf);
  if (typeof data !== "object" || data === null || data instanceof Date) return data;
  const entries = Object.entries(data).map(([key, value]) => [key, contentOf(value)] as const);
  return Object.fromEntries(entries.filter(([, value]) => !isDeepStrictEqual(value, {})));
}

function bodyOf(file: string, text: string | null): string {
  return text?.trim() ? text.replace(/^\uFEFF/, "") : formatOf(file).empty;
}

function formatOf(file: string): Format {
  if (file.endsWith("/info/exclude")) return lines;
  return extname(file) === ".toml" ? toml : json;
}
