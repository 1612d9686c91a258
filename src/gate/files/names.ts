// File names are bytes. One that is not UTF-8 is held as text with a lone surrogate for each high byte.
import { isUtf8 } from "node:buffer";

const ESCAPE = 0xdc00;

export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : ESCAPE + byte)));
}

/** A path as the file system wants it. */
export function onDisk(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  // Only high bytes are escaped, so no text can turn into a NUL or a slash here.
  const bytesOf = (char: string): Buffer =>
    /^[\uDC80-\uDCFF]$/.test(char) ? Buffer.of(char.charCodeAt(0) - ESCAPE) : Buffer.from(char);
  return Buffer.concat(Array.from(path, bytesOf));
}
