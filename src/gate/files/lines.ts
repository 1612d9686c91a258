// Finds lines in a file of any size, in constant memory, without decoding it.
import { readSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LIMITS } from "../../base/limits.ts";
import { Failure } from "../../wire/result.ts";

const CHUNK_BYTES = 1 << 20;

export interface LineFile {
  fd: number;
  size: number;
  /** The bytes of a line feed. Lines start at multiples of its length. */
  newline: Buffer;
}

interface Position {
  start: number;
  lines: number;
}

export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, length));
  return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, position));
}

/** Passes up to `wanted` line ends in `bytes`, and gives how many, and the position after the last. */
export function passLines(bytes: Buffer, newline: Buffer, wanted: number): { passed: number; end: number } {
  const needle = newline.length === 1 ? newline.readUInt8() : newline;
  let passed = 0;
  let end = 0;
  for (let at = bytes.indexOf(needle); at >= 0 && passed < wanted; at = bytes.indexOf(needle, at + 1)) {
    if (at % newline.length !== 0) continue;
    passed++;
    end = at + newline.length;
  }
  return { passed, end };
}

/** Where a line starts, counting from 1, and how many come before it. Past the end, that is all of them. */
export async function startOfLine(file: LineFile, line: number): Promise<Position> {
  const pause = pauses();
  let passed = 0;
  let start = 0;
  const chunk = Buffer.allocUnsafe(line > 1 ? Math.min(CHUNK_BYTES, file.size) : 0);
  for (let position = 0; passed < line - 1 && position < file.size; position += CHUNK_BYTES) {
    if (position > 0) await pause();
    const length = readSync(file.fd, chunk, 0, chunk.length, position);
    const found = passLines(chunk.subarray(0, length), file.newline, line - 1 - passed);
    passed += found.passed;
    if (found.passed > 0) start = position + found.end;
  }
  return passed === line - 1
    ? { start, lines: passed }
    : { start: file.size, lines: passed + Number(start < file.size) };
}

/** Where the last `count` lines start, and how many they are: fewer, in a short file. */
export async function startOfLast(file: LineFile, count: number): Promise<Position> {
  const { fd, size, newline } = file;
  const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size));
  const pause = pauses();
  let lines = 0;
  for (let position = size - (size % CHUNK_BYTES); position >= 0; position -= CHUNK_BYTES) {
    const bytes = chunk.subarray(0, readSync(fd, chunk, 0, chunk.length, position));
    for (
      let at = bytes.lastIndexOf(newline);
      at >= 0;
      at = at === 0 ? -1 : bytes.lastIndexOf(newline, at - 1)
    ) {
      const start = position + at + newline.length;
      if (at % newline.length === 0 && start < size && ++lines === count) return { start, lines };
    }
    await pause();
  }
  return { start: 0, lines: lines + 1 };
}

/** Between chunks, other calls get a turn, and a scan that has run out of time ends. */
function pauses(): () => Promise<void> {
  const deadline = performance.now() + LIMITS.seekMs;
  return () => {
    if (performance.now() < deadline) return nextTurn();
    throw new Failure(
      "timed_out",
      `That line was not reached in ${LIMITS.seekMs / 1000} seconds.\nRead nearer to an end of the file, or use run.`,
    );
  };
}
