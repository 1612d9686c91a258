// What recording costs, and how long taking back takes.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, onInterlock } from "./agent.ts";
import { interlock, type Machine, restartHost } from "./machine.ts";
import { LANDMARK } from "./project.ts";
import { alone, ratio, type Row, under } from "./report.ts";
import { startSandboxRuntime } from "./sandbox-runtime.ts";
import { megabytes } from "./size.ts";
import { pause } from "./speed.ts";
import { medians, type Side, time } from "./timing.ts";

const APPEND = `echo x >> ${LANDMARK.path}`;
const SNAPSHOT_MS_PER_FILE = 3000 / 20_000;

export async function changed(machine: Machine): Promise<Row[]> {
  await using ours = await onInterlock(machine);
  await using theirs = await startSandboxRuntime(machine);
  const path = join(machine.root, LANDMARK.path);
  const original = readFileSync(path, "utf8");
  function growing(root: string): () => void {
    let lines = 0;
    return () =>
      assert.equal(readFileSync(join(root, LANDMARK.path), "utf8"), original + "x\n".repeat(++lines));
  }
  const [grown, alsoGrown] = [growing(machine.root), growing(theirs.root)];
  const sides: Side[] = [
    () => time(() => ours.call("run", { command: APPEND }).then(changeIn), grown).finally(pause),
    () => time(() => theirs.run(APPEND), alsoGrown).finally(pause),
  ];
  const rows = [ratio("echo x >> file, recorded", "sandbox-runtime", 0.33, await medians(60, ...sides))];
  interlock(machine, "project", "grant", "app", "commit");
  rows.push(ratio("the same, with the commit grant", "sandbox-runtime", 0.33, await medians(60, ...sides)));
  interlock(machine, "project", "revoke", "app", "commit");
  writeFileSync(path, original);
  return rows;
}

export async function undo(machine: Machine): Promise<Row[]> {
  await using agent = await onInterlock(machine);
  const folder = join(machine.root, "packages");
  const count = (): number => readdirSync(folder, { recursive: true }).length;
  const paths = count();
  const original = readFileSync(join(machine.root, LANDMARK.path), "utf8");
  const back = (): void => {
    assert.equal(readFileSync(join(machine.root, LANDMARK.path), "utf8"), original);
    assert.equal(count(), paths);
  };
  const undoing =
    (command: string): Side =>
    async () => {
      const id = changeIn(await agent.call("run", { command }));
      return time(() => agent.call("undo", { id }), back);
    };
  return [
    alone("undo one file", await medians(10, undoing(APPEND))),
    alone(`undo rm -r of ${paths} paths`, await medians(3, undoing("rm -r packages"))),
  ];
}

/** On a host with an empty store. An agent reads without a break meanwhile. */
export async function snapshot(machine: Machine): Promise<Row[]> {
  const reads: number[] = [];
  let pid = 0;
  async function first(reading: boolean): Promise<number> {
    forgetEverything(machine);
    pid = restartHost(machine);
    await using agent = await onInterlock(machine);
    const done = new AbortController();
    const timed = time(
      () => agent.call("run", { command: "true" }),
      () => done.abort(),
    );
    if (reading) await readUntil(agent, done.signal, reads);
    return await timed;
  }
  const [took = NaN] = await medians(3, () => first(false));
  await first(true);
  await sleep(2000);
  const sorted = reads.toSorted((a, b) => a - b);
  return [
    under("first snapshot and command", took, Math.max(3000, machine.files * SNAPSHOT_MS_PER_FILE), "ms"),
    alone("a read meanwhile, median", sorted.slice(sorted.length / 2)),
    alone("a read meanwhile, slowest", sorted.slice(-1)),
    { what: "peak memory of that host", ours: `${megabytes(pid, "VmHWM").toFixed(1)} MB` },
  ];
}

async function readUntil(agent: Agent, done: AbortSignal, times: number[]): Promise<void> {
  // The first call also waits for the index, which has its own measurement.
  await agent.call("list", { glob: LANDMARK.name });
  while (!done.aborted)
    times.push(
      await time(
        () => agent.call("read", { path: LANDMARK.path }),
        (text) => assert.ok(text.includes(LANDMARK.word)),
      ),
    );
}

function forgetEverything(machine: Machine): void {
  interlock(machine, "stop");
  const home = machine.env["INTERLOCK_HOME"] ?? "";
  const names = readdirSync(home, { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.db(-\w+)?$|audit\.anchor$/.test(name),
  );
  assert.ok(names.length > 0);
  for (const name of names) rmSync(join(home, name));
}

function changeIn(text: string): string {
  const [, id] = /^\[change (\w+)\]$/m.exec(text) ?? [];
  assert.ok(id, "the change was not recorded");
  return id;
}
