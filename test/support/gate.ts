// A real gate inside the test's own process, for tests that put in their own network or sandbox.
import { execFileSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { LIMITS } from "../../src/base/limits.ts";
import { openLog } from "../../src/base/log.ts";
import { findPlaces } from "../../src/base/places.ts";
import { call } from "../../src/gate/call.ts";
import { openGate } from "../../src/gate/gate.ts";
import { addProject } from "../../src/gate/policy/projects.ts";
import { saveRule } from "../../src/gate/policy/rules.ts";
import { startUpkeep } from "../../src/gate/upkeep.ts";
import { HANDLERS } from "../../src/host/methods.ts";
import { scratchMachine } from "./world.ts";

/** Nothing resolves and nothing is dialled, unless a test brings its own. */
const NO_INTERNET = {
  resolve: (name) => Promise.reject(new Error(`${name} is not in this test's internet`)),
  dial: () => {
    throw new Error("this test has no internet");
  },
};

/** Lowers limits for one test. */
export function lower(limits) {
  const usual = { ...LIMITS };
  Object.assign(LIMITS, limits);
  onTestFinished(() => void Object.assign(LIMITS, usual));
}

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
  /** The owner's side, as the socket would call it. A diff that it sends comes back as `diff`. */
  async function owner(method, params = {}) {
    let diff = "";
    const emit = (event) => void (diff += event.diff ?? "");
    const reply = await HANDLERS[method](
      { cwd: machine.root, paths: [], preview: false, ...params },
      { gate, emit },
    );
    return Array.isArray(reply) ? reply : { ...reply, diff };
  }
  return {
    ...machine,
    gate,
    owner,
    /** Says yes to these parts of what `project add` proposes. */
    consent: async (...topics) => {
      const wish = { shell: machine.env, topics };
      const proposal = await owner("project.propose", wish);
      await owner("project.accept", { ...wish, digest: proposal.digest });
      return proposal;
    },
    changes: () => owner("change.list", { limit: 1000 }),
    diff: async (id) => (await owner("change.diff", { id })).diff,
    undo: (id, ...paths) => owner("change.undo", { id, paths }),
    sh: (line) =>
      execFileSync("bash", ["-ec", line], {
        cwd: machine.root,
        env: machine.env,
        encoding: "utf8",
        stdio: "pipe",
      }),
    call: use,
    callIn: (project, tool, input, agent = "tester") =>
      call(gate, { project, agent }, { tool, input, waitMs: 30_000 }),
    /** A call that answers `pending` at once if the owner is asked. */
    ask: (tool, input) => use(tool, input, { waitMs: 0 }),
    run: (command, more = {}) => use("run", { command, ...more }),
    rule: (effect, pattern, more = {}) =>
      saveRule(gate, { effect, pattern, except: [], project: "app", ...more }),
  };
}
