import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";

/** The detector needs about 15 ms for this much, and learns nothing from more. */
const DETECTED_BYTES = 64 * 1024;
/** Guesses that cannot be true of bytes that have no NUL and are not all ASCII. */
const RULED_OUT = /^(ascii|utf-16|utf-32|iso-2022)/;

export const BOM = "\uFEFF";

// Loaded on first use: a host that meets only UTF-8 pays for neither.
const load = createRequire(import.meta.url);
const chardet: () => typeof import("chardet") = () => load("chardet");
let loadedIconv: typeof import("iconv-lite") | undefined;
const iconv = (): typeof import("iconv-lite") => (loadedIconv ??= load("iconv-lite"));

/**
 * The lower-case name of a file's encoding, or undefined if it is binary.
 * Unless `whole`, the sample is the start of the file and may end inside a character.
 */
export function encodingOf(sample: Buffer, whole: boolean): string | undefined {
  const marked = encodingByBom(sample);
  if (marked !== undefined && marked !== "utf-8") return marked;
  if (sample.includes(0)) return undefined;
  if (marked !== undefined || isUtf8(whole ? sample : withoutCutCharacter(sample))) return "utf-8";
  return guess(sample);
}

export function encodingByBom(bytes: Buffer): string | undefined {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return "utf-8";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  // The mark of UTF-32 is that of UTF-16 and two NULs.
  if (bytes[0] === 0xff && bytes[1] === 0xfe && !(bytes[2] === 0 && bytes[3] === 0)) return "utf-16le";
  return undefined;
}

function withoutCutCharacter(sample: Buffer): Buffer {
  const tail = sample.toString("latin1", Math.max(0, sample.length - 3));
  const cut = /(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/.exec(tail);
  return cut ? sample.subarray(0, -cut[0].length) : sample;
}

function guess(bytes: Buffer): string {
  let rest = bytes;
  while (rest.length > DETECTED_BYTES && isAscii(rest.subarray(0, DETECTED_BYTES))) {
    rest = rest.subarray(DETECTED_BYTES);
  }
  const matches = chardet().analyse(rest.subarray(0, DETECTED_BYTES));
  const names = matches.map((match) => match.name.toLowerCase());
  return names.find((name) => !RULED_OUT.test(name) && iconv().encodingExists(name)) ?? "windows-1252";
}

/** Drops a BOM. iconv-lite reads "euc-kr" as its superset CP949, so chardet's name serves for both. */
export function decode(bytes: Buffer, encoding: string): string {
  if (encoding !== "utf-8") return iconv().decode(bytes, encoding);
  return bytes.toString("utf8", encodingByBom(bytes) === "utf-8" ? 3 : 0);
}

/** Undefined if the encoding cannot hold the text. */
export function encode(text: string, encoding: string): Buffer | undefined {
  if (!text.isWellFormed()) return undefined;
  if (encoding === "utf-8") return Buffer.from(text);
  const bytes = Buffer.from(iconv().encode(text, encoding));
  return iconv().decode(bytes, encoding, { stripBOM: false }) === text ? bytes : undefined;
}

/** The bytes of "\n". They end a line only at an offset that is a multiple of their length. */
export function newlineOf(encoding: string): Buffer {
  if (encoding === "utf-16le") return Buffer.of(0x0a, 0);
  return encoding === "utf-16be" ? Buffer.of(0, 0x0a) : Buffer.of(0x0a);
}

/** The text of a whole file, or undefined if it is binary. */
export function textOf(bytes: Buffer): string | undefined {
  const encoding = encodingOf(bytes, true);
  return encoding === undefined ? undefined : decode(bytes, encoding);
}
