// Installing, building and testing a real project: an agent's `run` calls beside the owner's own shell.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { providePrograms } from "../scripts/programs.js";
import { createRealProject } from "../test/support/real-project/project.ts";
import { onInterlock } from "./agent.ts";
import { cleanUpOnExit, emptyMachine, interlock } from "./machine.ts";
import { paired, ratio, type Row } from "./report.ts";
import { inTurns, median, time } from "./timing.ts";

const ROUNDS = 7;
/** What one side does after it has answered must not fall in the other's time. */
const SETTLE_MS = 300;
const UNINSTALL = "rm -rf node_modules */*/node_modules apps/web/dist";
const EMPTY_STORE = `rm -rf "$(pnpm store path)"/files "$(pnpm store path)"/index* ~/.cache/pnpm`;

interface Phase {
  name: string;
  /** Not timed. */
  before?: string;
  line: string;
  shows: RegExp;
}

const COLD: Phase = {
  name: "install, empty store",
  before: `${UNINSTALL} && ${EMPTY_STORE}`,
  line: "pnpm install",
  shows: /reused 0, downloaded [1-9]\d*, added \d+, done/,
};
const WARM: Phase = {
  name: "install, full store",
  before: UNINSTALL,
  line: "pnpm install",
  shows: /reused [1-9]\d*, downloaded 0, added \d+, done/,
};
const REST: Phase[] = [
  { name: "build", line: "pnpm build", shows: /built in/ },
  { name: "database tests", line: "pnpm test", shows: /^# pass 1$/m },
  { name: "browser test", line: "pnpm e2e", shows: /1 passed/ },
];
const PHASES = [COLD, WARM, ...REST];

export async function realProject(): Promise<Row[]> {
  providePrograms(["initdb", "chromium", "git", "ssh-keygen"]);
  using cleanUp = cleanUpOnExit();
  const machine = emptyMachine();
  const project = await createRealProject(cleanUp, machine);
  // The owner works in a copy, or the host's watching would slow their side too.
  await project.asOwner("cp -a . ../copy");
  interlock(machine, "project", "add", machine.root, "--yes");
  await using agent = await onInterlock(machine);

  const sides = await inTurns(
    ROUNDS,
    () => timePhases((command) => agent.call("run", { command })),
    () => timePhases((line) => project.asOwner(`cd ../copy && ${line}`)),
  );
  const both = (...phases: Phase[]): number[] =>
    sides.map((rounds) =>
      median(rounds.map((took) => phases.reduce((sum, one) => sum + (took.get(one) ?? NaN), 0))),
    );
  return [
    ...PHASES.map((phase) => paired(`project: ${phase.name}`, "outside", both(phase))),
    ratio("project: all, empty store", "outside", 1.1, both(COLD, ...REST)),
    ratio("project: all, full store", "outside", 1.1, both(WARM, ...REST)),
  ];
}

/** The phases follow each other with no pause, so what the host puts off is paid for by the next one. */
async function timePhases(run: (line: string) => Promise<string>): Promise<Map<Phase, number>> {
  const took = new Map<Phase, number>();
  for (const phase of PHASES) {
    if (phase.before) await run(phase.before).then(() => sleep(SETTLE_MS));
    took.set(
      phase,
      await time(
        () => run(phase.line),
        (output) => assert.match(output, phase.shows),
      ),
    );
  }
  await sleep(SETTLE_MS);
  return took;
}
