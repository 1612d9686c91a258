// Real pipes for a command's output. Node's own are sockets, on which `> /dev/stderr` fails.
import { execFile } from "node:child_process";
import { closeSync, constants, mkdirSync, openSync, unlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { SYSTEM_PATH } from "../../base/places.ts";

const BATCH = 64;

export interface Pipe {
  writeFd: number;
  reader: Socket;
  /** Every writer has gone and every byte is read. */
  drained: Promise<void>;
}

export class Pipes {
  readonly #folder: string;
  readonly #spare: string[] = [];
  #made = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** `onData` gets one buffer again and again, so a flood makes no garbage. */
  async open(onData: (chunk: Buffer, reader: Socket) => void): Promise<Pipe> {
    let path = this.#spare.pop();
    for (; path === undefined; path = this.#spare.pop()) await this.#makeMore();
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    let writeFd: number;
    try {
      writeFd = openSync(path, constants.O_WRONLY);
      unlinkSync(path);
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    const buffer = Buffer.allocUnsafe(64 * 1024);
    const callback = (length: number): boolean => {
      onData(buffer.subarray(0, length), reader);
      return !reader.isPaused();
    };
    const reader: Socket = new Socket({ fd, readable: true, writable: false, onread: { buffer, callback } });
    reader.on("error", () => {}).resume();
    return { writeFd, reader, drained: new Promise((resolve) => reader.on("close", () => resolve())) };
  }

  async #makeMore(): Promise<void> {
    mkdirSync(this.#folder, { recursive: true });
    const paths = Array.from({ length: BATCH }, () => join(this.#folder, String(this.#made++)));
    await promisify(execFile)("mkfifo", ["-m", "600", ...paths], { env: { PATH: SYSTEM_PATH } });
    this.#spare.push(...paths);
  }
}
