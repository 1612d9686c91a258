// Checks that only the host can make. The sandbox is tried for real.
import { statfsSync } from "node:fs";
import { release } from "node:os";
import type { Diagnosis } from "../wire/api.ts";
import { Failure } from "../wire/result.ts";
import { mendForProject } from "./doctor/mends.ts";
import { diagnoseSandbox } from "./doctor/sandbox.ts";
import { failureOf } from "./failures.ts";
import type { Gate } from "./gate.ts";
import { reviewPolicy } from "./policy/review.ts";

const LOW_DISK_BYTES = 100 * 2 ** 20;

export async function diagnose(gate: Gate, fix: boolean): Promise<Diagnosis[]> {
  /** The work returns its detail, or throws a failure whose second line is the mend. */
  async function check(id: string, work: () => string | Promise<string>): Promise<Diagnosis> {
    try {
      return { id, ok: true, detail: await work() };
    } catch (error) {
      const [detail = "", ...next] = failureOf(gate, error).message.split("\n");
      return { id, ok: false, detail, mend: next.join(" ") };
    }
  }
  async function checkProject(name: string, path: string): Promise<Diagnosis> {
    const row = await check(`project ${name}`, () => gate.projects.checkedRoot(path));
    const mend = row.ok && mendForProject({ kernel: release() }, name, row.detail);
    return mend ? { ...row, mend } : row;
  }
  const policy = await check("policy", () => gate.policy.current() && gate.policy.path);
  const projects = policy.ok ? [...gate.policy.current().projects] : [];
  const review = policy.ok ? reviewPolicy(gate, fix) : [];
  const rows = await Promise.all([
    ...projects.map(([name, { path }]) => checkProject(name, path)),
    diagnoseSandbox(gate),
    check("vault", () => vaultHealth(gate)),
    check("disk", () => freeSpace(gate.places.state)),
    check("audit", async () => {
      const { entries, problems } = await gate.audit.verify();
      if (problems.length > 0) throw new Failure("conflict", `${problems[0]}\nSee: interlock audit verify`);
      return `${entries} entries, unbroken`;
    }),
  ]);
  return [policy, ...review, ...rows.flat()];
}

async function vaultHealth({ secrets }: Gate): Promise<string> {
  const all = await secrets.list();
  const shut = all.find(({ mask }) => mask === null);
  if (shut)
    throw new Failure("unavailable", `${shut.id} does not open.\nStore it again: interlock project add PATH`);
  return all.length === 0 ? "empty" : `${all.length} sealed, with the key in ${secrets.keyPlace}`;
}

function freeSpace(folder: string): string {
  const { bavail, bsize } = statfsSync(folder);
  const free = `${Math.floor((bavail * bsize) / 2 ** 20)} MB free in ${folder}`;
  if (bavail * bsize < LOW_DISK_BYTES)
    throw new Failure("unavailable", `Only ${free}.\nMake room: a call that cannot be recorded is refused.`);
  return free;
}
