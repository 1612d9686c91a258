// Finds a command's processes on a system that has no PID namespace to hold them.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { SYSTEM_PATH } from "../../base/places.ts";

export interface Tree {
  /** The first process, which leads a process group. */
  leader: number;
  /** Text that is only in this command's environment. It gives away a daemon that has left the group. */
  mark: string | undefined;
}

const ENVIRONMENTS = process.platform === "darwin" ? ["-E"] : [];
const MOST_SWEEPS = 10;

/** A process may fork between the listing and the signal, so SIGKILL is repeated until none is left. */
export async function signalTree(tree: Tree, signal: "SIGTERM" | "SIGKILL"): Promise<void> {
  for (let sweeps = signal === "SIGKILL" ? MOST_SWEEPS : 1; sweeps > 0; sweeps--) {
    const members = await membersOf(tree).catch(() => [-tree.leader]);
    if (members.length === 0) return;
    for (const pid of members) {
      try {
        process.kill(pid, signal);
      } catch {
        // It has ended since the listing.
      }
    }
  }
}

async function membersOf({ leader, mark }: Tree): Promise<number[]> {
  const args = ["-A", "-ww", ...ENVIRONMENTS, "-o", "pid,ppid,pgid,stat,command"];
  const { stdout } = await promisify(execFile)("ps", args, {
    env: { PATH: SYSTEM_PATH },
    maxBuffer: 1 << 28,
  });
  const living = [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ](.*)/gm)].map(
    ([, pid, parent, group, rest = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      known: Number(group) === leader || (mark !== undefined && rest.includes(mark)),
    }),
  );
  const children = Map.groupBy(living, ({ parent }) => parent);
  const members = new Set(living.filter(({ known }) => known).map(({ pid }) => pid));
  for (const member of members) for (const { pid } of children.get(member) ?? []) members.add(pid);
  return [...members];
}
