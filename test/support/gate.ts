// A real gate inside the test's own process, for tests that put in their own network or sandbox.
import { onTestFinished } from "vitest";
import { openLog } from "../../src/base/log.ts";
import { findPlaces } from "../../src/base/places.ts";
import { call } from "../../src/gate/call.ts";
import { openGate } from "../../src/gate/gate.ts";
import { addProject } from "../../src/gate/policy/projects.ts";
import { saveRule } from "../../src/gate/policy/rules.ts";
import { startUpkeep } from "../../src/gate/upkeep.ts";
import { scratchMachine } from "./world.ts";

/** Nothing resolves and nothing is dialled, unless a test brings its own. */
const NO_INTERNET = {
  resolve: (name) => Promise.reject(new Error(`${name} is not in this test's internet`)),
  dial: () => {
    throw new Error("this test has no internet");
  },
};

export async function createGate(
  files = {},
  { grants = ["read", "write"], proxy = {}, ...surroundings }: any = {},
) {
  const machine = scratchMachine(files);
  const places = findPlaces(machine.env);
  const gate = openGate(places, openLog(places.log), { internet: NO_INTERNET, ...surroundings });
  onTestFinished(() => gate.close());
  startUpkeep(gate);
  await addProject(gate, { path: machine.root, grants, searchPath: machine.env.PATH, proxy });

  const use = (tool, input, more = {}) =>
    call(gate, { project: "app", agent: "tester" }, { tool, input, waitMs: 30_000, ...more });
  return {
    ...machine,
    gate,
    call: use,
    /** A call that answers `pending` at once if the owner is asked. */
    ask: (tool, input) => use(tool, input, { waitMs: 0 }),
    run: (command, more = {}) => use("run", { command, ...more }),
    rule: (effect, pattern, more = {}) =>
      saveRule(gate, { effect, pattern, except: [], project: "app", ...more }),
  };
}
