import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import { clearProgress } from "./print.ts";

/** Resolves once the reader has room for more. */
export type Write = (text: string) => Promise<void>;

/** Gives `use` standard output, or on a terminal the input of $PAGER. The pager starts with the first text. */
export async function paged<T>(wanted: boolean, use: (write: Write) => Promise<T>): Promise<T> {
  const program = wanted && process.stdout.isTTY ? (process.env["PAGER"] ?? "less") : "";
  if (!program) return use((text) => writeTo(process.stdout, text));
  let pager: ReturnType<typeof start> | undefined;
  try {
    return await use((text) => writeTo((pager ??= start(program)).stdin, text));
  } finally {
    pager?.stdin.end();
    if (pager) await once(pager, "close");
  }
}

/** Where the pager is not installed, the text still comes. Leaving the pager ends this command. */
function start(program: string): ChildProcessByStdio<Writable, null, null> {
  const line = `if command -v ${program.split(" ")[0]} >/dev/null; then ${program}; else cat; fi`;
  const pager = spawn("sh", ["-c", line], {
    env: { LESS: "FRX", ...process.env },
    stdio: ["pipe", "inherit", "inherit"],
  });
  pager.stdin.on("error", () => {});
  process.on("SIGINT", () => {});
  return pager.on("close", () => process.exit());
}

function writeTo(stream: Writable, text: string): Promise<void> {
  clearProgress();
  return new Promise((written) => stream.write(text, () => written()));
}
