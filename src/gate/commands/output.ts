import { closeSync, fstatSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { readAt } from "../files/lines.ts";
import { statOf } from "../files/resolve.ts";

const EDGE = LIMITS.outputEdgeBytes;

export interface Excerpt {
  text: string;
  truncated: boolean;
}

/** A command's output in constant memory: its two ends here, and its first part in a file. */
export class Output {
  size = 0;
  readonly #id: string;
  readonly #file: string;
  /** The last bytes. Until it first overflows, that is all of them and no file is made. */
  readonly #tail = Buffer.allocUnsafe(2 * EDGE);
  #head: Buffer | undefined;
  #fd: number | undefined;
  #kept = 0;

  constructor(folder: string, id: string) {
    this.#id = id;
    this.#file = join(folder, id);
  }

  /** Returns a sink for one stream. A character split between its chunks is never split here. */
  stream(): (chunk: Buffer | undefined) => void {
    let held = Buffer.alloc(0);
    return (chunk) => {
      const bytes = chunk && held.length === 0 ? chunk : Buffer.concat([held, chunk ?? Buffer.alloc(0)]);
      const whole = chunk ? wholeCharacters(bytes) : bytes;
      held = Buffer.from(bytes.subarray(whole.length));
      this.#append(whole);
    };
  }

  /** Everything from a byte on, with its middle left out if it is long. */
  since(from: number): Excerpt {
    const held = Math.min(this.size, this.#tail.length);
    if (this.size - from <= held) {
      return { text: this.#tail.toString("utf8", held - (this.size - from), held), truncated: false };
    }
    const start = from === 0 ? this.#head : this.#fd === undefined ? undefined : readAt(this.#fd, from, EDGE);
    const head = wholeCharacters(start ?? Buffer.alloc(0));
    const tail = fromCharacter(this.#tail.subarray(EDGE));
    const resume = from + head.length;
    const lost = this.#kept < this.size - tail.length ? ` Only the first ${this.#kept} bytes were kept.` : "";
    const how =
      resume < this.#kept ? ` Read them with wait ${JSON.stringify({ id: this.#id, offset: resume })}.` : "";
    const gap = `[${this.size - tail.length - resume} bytes cut.${how}${lost}]`;
    return { text: `${head.toString()}\n${gap}\n${tail.toString()}`, truncated: true };
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #append(bytes: Buffer): void {
    const held = Math.min(this.size, this.#tail.length);
    if (this.size + bytes.length > this.#tail.length) this.#keep(bytes, held);
    const fresh = bytes.subarray(Math.max(0, bytes.length - this.#tail.length));
    const stays = Math.min(held, this.#tail.length - fresh.length);
    this.#tail.copyWithin(0, held - stays, held);
    fresh.copy(this.#tail, stays);
    this.size += bytes.length;
  }

  #keep(bytes: Buffer, held: number): void {
    const first = this.#head === undefined;
    const unwritten = first ? Buffer.concat([this.#tail.subarray(0, held), bytes]) : bytes;
    this.#head ??= Buffer.from(unwritten.subarray(0, EDGE));
    if (!first && (this.#kept < this.size || this.#kept >= LIMITS.outputKeptBytes)) return;
    try {
      this.#fd ??= createKept(this.#file);
      writeFileSync(this.#fd, unwritten);
      this.#kept += unwritten.length;
    } catch {
      // The disk is full. The command goes on, and the result says how much was kept.
    }
  }
}

/** One page of a kept output, or nothing if none is kept. */
export function pageOf(folder: string, id: string, offset: number): Excerpt | undefined {
  if (!statOf(join(folder, id))) return undefined;
  const fd = openSync(join(folder, id), "r");
  try {
    const { size } = fstatSync(fd);
    const bytes = readAt(fd, offset, LIMITS.resultBytes);
    const page = offset + bytes.length < size ? wholeCharacters(bytes) : bytes;
    const end = Math.min(size, offset + page.length);
    const more =
      end < size ? `Go on with wait ${JSON.stringify({ id, offset: end })}.` : "That is all that is kept.";
    return {
      text: `${fromCharacter(page).toString()}\n[Bytes ${offset} to ${end} of ${size}. ${more}]`,
      truncated: end < size,
    };
  } finally {
    closeSync(fd);
  }
}

function createKept(file: string): number {
  const folder = dirname(file);
  mkdirSync(folder, { recursive: true });
  const age = (name: string): number => -(statOf(join(folder, name))?.mtimeMs ?? 0);
  const oldest = readdirSync(folder)
    .toSorted((a, b) => age(a) - age(b))
    .slice(LIMITS.keptOutputs - 1);
  for (const name of oldest) rmSync(join(folder, name));
  return openSync(file, "w+", 0o600);
}

/** Leaves out a UTF-8 character that the end of the bytes cuts short. */
function wholeCharacters(bytes: Buffer): Buffer {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const leadingOnes = Math.clz32(~(bytes.readUInt8(bytes.length - back) << 24));
    if (leadingOnes !== 1) return leadingOnes > back ? bytes.subarray(0, -back) : bytes;
  }
  return bytes;
}

function fromCharacter(bytes: Buffer): Buffer {
  const start = bytes.subarray(0, 4).findIndex((byte) => byte >> 6 !== 0b10);
  return bytes.subarray(Math.max(0, start));
}
