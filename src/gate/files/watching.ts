// What makes file system events trustworthy: knowing that all have arrived, and when some were lost.
import {
  type FSWatcher,
  mkdirSync,
  readFileSync,
  renameSync,
  statfsSync,
  watch,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { onDisk } from "./names.ts";

/** NFS, SMB, CIFS, 9P and FUSE: another machine can change these and raise no event here. */
const SHARED_FILE_SYSTEMS = new Set([0x6969, 0xfe53_4d42, 0xff53_4d42, 0x0102_1997, 0x6573_5546]);

/** All of a process's watches share one kernel queue, so there is one of these to a host. */
export class Watching {
  /** Goes up whenever events may have been lost. */
  losses = 0;
  readonly #folder: string;
  readonly #marker: FSWatcher | undefined;
  readonly #awaited = new Map<string, () => void>();
  readonly #crowd: number;
  #markers = 0;
  #burst = 0;

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "0"), "");
    this.#folder = folder;
    const linux = process.platform === "linux";
    this.#crowd = linux ? Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8")) / 2 : 0;
    this.#marker = linux ? this.watch(folder, (name) => this.#awaited.get(name.toString())?.()) : undefined;
  }

  /** Whether events under `root` can be relied on at all. */
  covers(root: string): boolean {
    return this.#marker !== undefined && !SHARED_FILE_SYSTEMS.has(statfsSync(root).type);
  }

  /** `renamed` is false for a file that was only written to. Returns nothing at the system's limit of watches. */
  watch(folder: string, onEntry: (name: Buffer, renamed: boolean) => void): FSWatcher | undefined {
    try {
      const watcher: FSWatcher = watch(
        onDisk(folder),
        { persistent: false, encoding: "buffer" },
        (event, name) => {
          // Events that come faster than they are read would keep the host from doing anything else.
          if (this.#overflowing() && watcher !== this.#marker) watcher.close();
          else if (name) onEntry(name, event === "rename");
        },
      );
      return watcher.on("error", () => this.losses++);
    } catch {
      return undefined;
    }
  }

  /** Resolves once every change made before now has been reported, or counted as a loss. */
  async barrier(): Promise<void> {
    if (!this.#marker) return;
    const name = String(this.#markers + 1);
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const late = setTimeout(resolve, LIMITS.barrierMs, false);
    this.#awaited.set(name, () => resolve(true));
    try {
      // Renaming one file costs far less than making one, and works on a full disk.
      renameSync(join(this.#folder, String(this.#markers)), join(this.#folder, name));
      this.#markers++;
    } catch {
      resolve(false);
    }
    if (!(await promise)) this.losses++;
    clearTimeout(late);
    this.#awaited.delete(name);
  }

  close(): void {
    this.#marker?.close();
  }

  /** Node hides the kernel's overflow signal, but a full queue arrives as one great burst. */
  #overflowing(): boolean {
    if (this.#burst === 0) setImmediate(() => (this.#burst = 0));
    if (++this.#burst < this.#crowd) return false;
    this.losses++;
    for (const release of this.#awaited.values()) release();
    return true;
  }
}
