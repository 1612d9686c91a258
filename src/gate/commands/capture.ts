// Reads a command's pipes into its output, and on to whoever is following it.
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Mask } from "../env-files/mask.ts";
import type { Audience } from "../gate.ts";
import type { Process } from "../sandbox/sandbox.ts";
import type { Command } from "./command.ts";
import type { Guarding } from "./guarding.ts";

/** How long a pipe may stay open after the last process has gone. Only a passed-on descriptor can do that. */
const DRAIN_MS = 2000;
/** Every read uses this one buffer, so a flood makes no garbage. */
const BUFFER = Buffer.allocUnsafe(64 * 1024);

/** Returns a function that waits for the last bytes and closes the pipes. */
export function capture(
  { output }: Process,
  command: Command,
  guarding: Guarding,
  newMask: (() => Mask) | undefined,
  audience: () => Audience | undefined,
): () => Promise<void> {
  function read(stream: "stdout" | "stderr", fd: number): Socket {
    const sink = command.output.stream();
    const mask = newMask?.();
    const pass = (raw: Buffer | undefined): Promise<void> | undefined => {
      const chunk = mask ? mask(raw) : raw;
      if (!chunk?.length || !guarding.intact()) return undefined;
      sink(chunk);
      return audience()?.output?.(stream, chunk);
    };
    const passLater = (copy: Buffer): Promise<void> => guarding.caughtUp().then(() => pass(copy));
    const callback = (length: number): boolean => {
      const chunk = BUFFER.subarray(0, length);
      const busy = command.background ? passLater(Buffer.from(chunk)) : pass(chunk);
      if (!busy) return true;
      reader.pause();
      void busy.finally(() => reader.resume());
      return false;
    };
    const reader: Socket = new Socket({
      fd,
      readable: true,
      writable: false,
      onread: { buffer: BUFFER, callback },
    });
    return reader
      .on("error", () => {})
      .on("end", () => {
        void pass(undefined);
        sink(undefined);
      })
      .resume();
  }
  const readers = [read("stdout", output[0]), read("stderr", output[1])];
  const drained = Promise.all(readers.map((reader) => new Promise((closed) => reader.on("close", closed))));

  return async () => {
    const slowAudience = (): boolean => !command.stopped && readers.some((reader) => reader.isPaused());
    while (!(await Promise.race([drained, sleep(DRAIN_MS, false, { ref: false })])) && slowAudience());
    for (const reader of readers) reader.destroy();
  };
}
