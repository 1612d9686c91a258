import { LIMITS } from "../../base/limits.ts";
import { Failure } from "../../wire/result.ts";
import { encode, encodingOf } from "./encoding.ts";

/** A text file that is about to be changed. */
export interface TextFile {
  path: string;
  bytes: Buffer;
  encoding: string;
  /**
   * One character for each byte, or for each pair of bytes in UTF-16. Nothing is decoded, so the same bytes
   * come back even if the encoding was guessed wrong. CR and LF stand for themselves in every encoding.
   */
  units: string;
}

/** Puts `units` in the place of the file's units from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  units: string;
}

export function textFileOf(path: string, bytes: Buffer): TextFile {
  const encoding = encodingOf(bytes, true);
  if (encoding === undefined) {
    throw new Failure("invalid_input", `${path} is a binary file.\nChange it with a command instead.`);
  }
  return { path, bytes, encoding, units: unitsOf(bytes, encoding) };
}

/** The units that stand for a text in this file, or undefined if its encoding has none. */
export function spell(file: TextFile, text: string): string | undefined {
  const bytes = encode(text, file.encoding);
  return bytes && unitsOf(bytes, file.encoding);
}

export function spellNew(file: TextFile, text: string): string {
  const units = spell(file, text);
  if (units === undefined) throw cannotHold(file.path, file.encoding, text);
  return units;
}

export function cannotHold(path: string, encoding: string, text: string): Failure {
  const character = Array.from(new Set(text)).find((each) => encode(each, encoding) === undefined);
  return new Failure(
    "invalid_input",
    `${path} is taken to be ${encoding}, which cannot hold ${JSON.stringify(character ?? text)}.\n` +
      "Leave that out or use an escape for it; or convert the file to UTF-8 if it is not.",
  );
}

/** Every byte outside the splices is kept. They must be in order and must not overlap. */
export function splice(file: TextFile, splices: Splice[]): Buffer {
  const width = isUtf16(file.encoding) ? 2 : 1;
  const growth = splices.reduce((sum, { start, end, units }) => sum + units.length - (end - start), 0);
  if (growth > 0 && file.bytes.length + growth * width > LIMITS.editableBytes) {
    throw new Failure(
      "too_large",
      `${file.path} would grow past ${LIMITS.editableBytes} bytes.\nChange it with a command instead.`,
    );
  }
  let result = "";
  let kept = 0;
  for (const { start, end, units } of splices) {
    result += file.units.slice(kept, start) + units;
    kept = end;
  }
  const head = Buffer.from(result, width === 2 ? "utf16le" : "latin1");
  if (file.encoding === "utf-16be") head.swap16();
  return Buffer.concat([head, file.bytes.subarray(kept * width)]);
}

function unitsOf(bytes: Buffer, encoding: string): string {
  if (!isUtf16(encoding)) return bytes.toString("latin1");
  const pairs = bytes.subarray(0, bytes.length - (bytes.length % 2));
  return (encoding === "utf-16be" ? Buffer.from(pairs).swap16() : pairs).toString("utf16le");
}

export function isUtf16(encoding: string): boolean {
  return encoding.startsWith("utf-16");
}
