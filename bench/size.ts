// Every measurement of size. The host's memory is read from /proc, so those need Linux.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, onInterlock } from "./agent.ts";
import { type Machine, restartHost } from "./machine.ts";
import { LANDMARK } from "./project.ts";
import { type Row, under } from "./report.ts";

const KB = 1024;
const MB = 1024 * KB;
const IDLE_MB = 100;
/** Growth under this counts as flat. It leaves room for garbage that is not collected yet. */
const FLAT_MB = 32;
const SETTLE_MS = 2000;

export async function tools(machine: Machine): Promise<Row[]> {
  await using agent = await onInterlock(machine);
  return [under("tool list", Buffer.byteLength(JSON.stringify(await agent.tools())) / KB, 8, "KB")];
}

export async function idle(machine: Machine): Promise<Row[]> {
  const pid = restartHost(machine);
  await sleep(SETTLE_MS);
  const fresh = megabytes(pid, "VmRSS");
  await using agent = await onInterlock(machine);
  await useProject(agent);
  await sleep(SETTLE_MS);
  return [
    under("idle host, fresh", fresh, IDLE_MB, "MB"),
    under("idle host, project indexed", megabytes(pid, "VmRSS"), IDLE_MB, "MB"),
  ];
}

export async function bigFile(machine: Machine): Promise<Row[]> {
  const path = join(machine.root, "big.log");
  const filler = `${"x".repeat(127)}\n`;
  const half = (): void => {
    const megabyte = Buffer.alloc(MB, filler);
    for (let written = 0; written < 250; written++) appendFileSync(path, megabyte);
  };
  half();
  appendFileSync(path, "the middle\n");
  half();
  const row = await growth(machine, "peak, middle of a 500 MB file", async (agent) => {
    const offset = (250 * MB) / filler.length + 1;
    assert.match(await agent.call("read", { path, offset, limit: 100 }), /^the middle\n/);
  });
  rmSync(path);
  return [row];
}

export async function flood(machine: Machine): Promise<Row[]> {
  const command = `echo first; yes 'a line of a very long log' | head -c ${1024 * MB}; echo; echo last`;
  const row = await growth(machine, "peak, 1 GB of output", async (agent) => {
    assert.match(await agent.call("run", { command }), /^first$.*^\[1073\d{6} bytes cut.*^last$/ms);
  });
  return [row];
}

/** On a new host, so that memory which earlier work left free cannot hide any growth. */
async function growth(machine: Machine, what: string, work: (agent: Agent) => Promise<void>): Promise<Row> {
  const pid = restartHost(machine);
  await using agent = await onInterlock(machine);
  await useProject(agent);
  // This resets the kernel's record of the peak, which misses no moment as sampling would.
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = megabytes(pid, "VmRSS");
  await work(agent);
  const peak = Math.max(before, megabytes(pid, "VmHWM"));
  return {
    what,
    ours: `${peak.toFixed(1)} MB`,
    beside: `${before.toFixed(1)} MB before`,
    figure: `+${(peak - before).toFixed(1)} MB`,
    target: { text: `< +${FLAT_MB} MB`, met: peak - before < FLAT_MB },
  };
}

async function useProject(agent: Agent): Promise<void> {
  assert.equal(await agent.call("list", { glob: LANDMARK.name }), LANDMARK.path);
  await agent.call("run", { command: "true" });
}

export function megabytes(pid: number, field: "VmRSS" | "VmHWM"): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return Number(new RegExp(`^${field}:\\s*(\\d+) kB`, "m").exec(status)?.[1]) / KB;
}
