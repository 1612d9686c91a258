import { basename, dirname } from "node:path";
import type { Readable } from "node:stream";
import { Failure } from "../wire/result.ts";
import { LIMITS } from "./limits.ts";

/** The kernel takes socket paths of about 100 bytes, so a longer one is reached from its own folder. */
export function atSocket<T>(path: string, use: (address: string) => T): T {
  if (Buffer.byteLength(path) < 100) return use(path);
  const cwd = process.cwd();
  process.chdir(dirname(path));
  try {
    return use(basename(path));
  } finally {
    process.chdir(cwd);
  }
}

/** The lines of a stream, read no faster than they are used. */
export async function* linesOf(stream: Readable): AsyncGenerator<string, void> {
  let partial = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const lines = String(chunk).split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    yield* lines;
    if (partial.length > LIMITS.messageBytes) {
      throw new Failure(
        "too_large",
        `A line is over ${LIMITS.messageBytes / 2 ** 20} MB.\nSend less at once.`,
      );
    }
  }
  if (partial) yield partial;
}
