// In UTF-8 and UTF-16 the units of one character never occur inside another. In the encodings here they do:
// the second byte of 表 in Shift_JIS is a backslash.
import { isUtf8 } from "node:buffer";
import { decode } from "./encoding.ts";
import { isUtf16, type TextFile } from "./splice.ts";

/** The bytes in a character whose first byte is above 0x80. */
type Width = (first: number, second: number) => number;

const pair: Width = (_, second) => (second >= 0x40 ? 2 : 1);
const WIDTHS: Record<string, Width> = {
  "euc-kr": pair,
  big5: pair,
  shift_jis: (first, second) => (first >= 0xa0 && first <= 0xdf ? 1 : pair(first, second)),
  "euc-jp": (first, second) => (second < 0xa1 ? 1 : first === 0x8f ? 3 : 2),
  gb18030: (first, second) => (second >= 0x30 && second <= 0x39 ? 4 : pair(first, second)),
};

interface Span {
  start: number;
  end: number;
}

/** A test of whether a span starts or ends inside a character, when the bytes are read in this encoding. */
export function cutsCharacter(bytes: Buffer, encoding: string): (span: Span) => boolean {
  const widthOf = WIDTHS[encoding];
  if (widthOf === undefined) return () => false;
  const inside = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) {
    const first = bytes[at] ?? 0;
    if (first <= 0x80) continue;
    for (let left = widthOf(first, bytes[at + 1] ?? 0); left > 1; left--) inside[++at] = 1;
  }
  return ({ start, end }) => inside[start] === 1 || inside[end] === 1;
}

/** The encoding is only a guess. Finds a span that cuts a character in another one that fits the whole file. */
export function doubtful<T extends Span>(file: TextFile, spans: T[]): T | undefined {
  if (isUtf16(file.encoding) || isUtf8(file.bytes)) return undefined;
  for (const encoding of Object.keys(WIDTHS)) {
    const span = spans.find(cutsCharacter(file.bytes, encoding));
    if (span && !decode(file.bytes, encoding).includes("\uFFFD")) return span;
  }
  return undefined;
}
