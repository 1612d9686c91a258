// Some builds of Node open /dev/urandom when this is first loaded, and would leave that open to commands too.
// oxlint-disable-next-line import/no-unassigned-import
import "node:dns";
import { closeSync, readdirSync, readFileSync } from "node:fs";

const O_CLOEXEC = 0o200_0000;

/** A descriptor left open by the shell that started the host would reach every sandbox. */
export function closeInherited(): void {
  if (process.platform !== "linux") return;
  for (const fd of readdirSync("/proc/self/fd").map(Number)) {
    try {
      const flags = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"))?.[1] ?? "";
      if (fd > 2 && (Number.parseInt(flags, 8) & O_CLOEXEC) === 0) closeSync(fd);
    } catch {
      // It was the descriptor of the listing itself.
    }
  }
}
