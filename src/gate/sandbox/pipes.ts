// Real pipes for a command's output. Node's own are sockets, on which `> /dev/stderr` fails.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, mkdirSync, openSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { SYSTEM_PATH } from "../../base/places.ts";
import type { Output } from "./sandbox.ts";

const BATCH = 64;

/** Node has no pipe(2), so FIFOs are made in batches, and each loses its name as it is opened. */
export class Pipes {
  readonly #folder: string;
  readonly #unused: string[] = [];

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Gives `start` the writing ends for a child, and returns what it made with the reading ends. */
  connect<T>(start: (writers: Output) => T): [T, Output] {
    using writers = new DisposableStack();
    using readers = new DisposableStack();
    const open = (): [number, number] => {
      const path = this.#take();
      const reader = readers.adopt(openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), closeSync);
      const writer = writers.adopt(openSync(path, constants.O_WRONLY), closeSync);
      unlinkSync(path);
      return [reader, writer];
    };
    const [[stdout, toStdout], [stderr, toStderr]] = [open(), open()];
    const started = start([toStdout, toStderr]);
    readers.move();
    return [started, [stdout, stderr]];
  }

  #take(): string {
    const path = this.#unused.pop();
    if (path !== undefined) return path;
    mkdirSync(this.#folder, { recursive: true });
    const paths = Array.from({ length: BATCH }, () => join(this.#folder, randomUUID()));
    execFileSync("mkfifo", ["-m", "600", ...paths], { env: { PATH: SYSTEM_PATH }, stdio: "ignore" });
    this.#unused.push(...paths);
    return this.#take();
  }
}
