// Random work by an agent and its owner, checked against what `find` and `sha256sum` see.
import { spawnSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createGate } from "./support/gate.ts";
import { scan, scratchFolder } from "./support/world.ts";

const LINES = Array.from({ length: 40 }, (_, n) => `line ${n}\n`).join("");
const START = { a: "a\n", "b/a": "b/a\n", "b/c/a": "\0binary", c: "", shared: LINES };

const path = fc
  .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 2 })
  .map((names) => names.join("/"));
const shell = (line) => ["run", { command: line }];
const patch = (...lines) => ["patch", { patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") }];
const CALLS: ((a: string, b: string, n: number) => any)[] = [
  (a, _, n) => ["write", { path: a, content: `written ${n}\n` }],
  (a) => patch(`*** Delete File: ${a}`),
  (a, b, n) => patch(`*** Add File: ${a}`, `+added ${n}`, `*** Add File: ${b}`, "+too"),
  (_, __, n) => ["edit", { path: "shared", old: `line ${n}\n`, new: `edited ${n}\nmore\n` }],
  (_, __, n) => shell(`sed -i '/^line ${n}$/d' shared`),
  (a, _, n) => shell(`echo ${n} >> ${a}`),
  (a) => shell(`rm -rf ${a}`),
  (a, b) => shell(`mv ${a} ${b}`),
  (a, b) => shell(`cp -a ${a} ${b}`),
  (a) => shell(`mkdir -p ${a}`),
  (a, b) => shell(`rm -rf ${a}; mkdir -p ${a}/${b} && head -c 99 /dev/urandom > ${a}/${b}/a; exit 1`),
  (a, _, n) => shell(`chmod ${["700", "755", "750"][n % 3]} ${a}`),
  (a, b) => shell(`ln -sfn ${b} ${a}`),
  (a, b) => shell(`ln ${a} ${b}`),
  (a) => shell(`printf x > ${a}$'\\xe9 \\n'`),
];
const agentCall = fc
  .tuple(fc.constantFrom(...CALLS), path, path, fc.nat(15))
  .map(([make, a, b, n]) => make(a, b, n));

/** In a folder of the owner's own, and in lines of the shared file that agents leave alone. */
const ownersEdit = fc
  .tuple(fc.nat(3), path, fc.nat(15))
  .map(
    ([kind, a, n]) =>
      [
        `mkdir -p mine/${a}`,
        `mkdir -p mine; echo ${n} >> mine/${a}`,
        `rm -rf mine/${a}`,
        `sed -i 's/^line ${n + 22}$/the owner ${n}/' shared`,
      ][kind] ?? "",
  );

const sh = (cwd, line) => spawnSync("bash", ["-c", line], { cwd, encoding: "utf8" }).stdout;
const rounds = (step, seed) =>
  fc.sample(fc.array(step, { minLength: 8, maxLength: 16 }), {
    seed,
    numRuns: 20,
  });

test.each([true, false])(
  "undoing every call leaves the start, with the owner's edits (watching: %s)",
  async (watching) => {
    let undone = 0;
    for (const [round, steps] of (
      await rounds(fc.oneof(agentCall, agentCall, ownersEdit), watching ? 1 : 302)
    ).entries()) {
      const app = await createGate(START);
      if (!watching) app.gate.projects.workspace(app.root).watching.watch = () => undefined;
      const model = scratchFolder();
      sh(app.root, `cp -a . ${model}`);
      for (const step of steps) {
        if (typeof step === "string") for (const root of [app.root, model]) sh(root, step);
        else {
          const before = scan(app.root);
          const { change } = await app.call(step[0], step[1]);
          expect(change !== undefined, JSON.stringify(step)).toBe(String(scan(app.root)) !== String(before));
        }
      }
      const changes = await app.changes();
      if (round % 2 === 0) for (const { id } of changes) await app.undo(id);
      else if (changes.length > 0) await app.owner("change.undoSince", { point: changes.at(-1).id });
      expect(scan(app.root), JSON.stringify(steps)).toEqual(scan(model));
      undone += changes.length;
    }
    expect(undone).toBeGreaterThan(20);
  },
);

test("where both work on the same paths, an undo keeps the owner's words or changes nothing", async () => {
  const anywhere = path.map((a) => `mkdir -p $(dirname ${a}); echo OWNER-$RANDOM$RANDOM >> ${a}`);
  let conflicts = 0;
  for (const steps of await rounds(fc.oneof(agentCall, anywhere), 3)) {
    const app = await createGate(START);
    const start = scan(app.root);
    const checkpoint = await app.owner("checkpoint.make");
    for (const step of steps)
      await (typeof step === "string" ? sh(app.root, step) : app.call(step[0], step[1]));
    const words = () => sh(app.root, "grep -raoh 'OWNER-[0-9]*' .").split("\n");

    for (const { id } of await app.changes()) {
      const [files, said] = [scan(app.root), words()];
      const refusal = await app.undo(id).then(
        () => undefined,
        (error) => error.code,
      );
      expect(words(), JSON.stringify(steps)).toEqual(expect.arrayContaining(said));
      if (!refusal) continue;
      expect([refusal, scan(app.root)]).toEqual(["conflict", files]);
      conflicts++;
      break;
    }
    const end = scan(app.root);
    const restore = await app.owner("checkpoint.restore", { id: checkpoint.id });
    expect(scan(app.root), JSON.stringify(steps)).toEqual(start);
    if (restore.id) await app.undo(restore.id);
    expect(scan(app.root), JSON.stringify(steps)).toEqual(end);
  }
  expect(conflicts).toBeGreaterThan(0);
});
