import fs from "node:fs";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../../test/support/world.ts";
import { onDisk } from "./names.ts";
import { Tree } from "./tree.ts";
import { Watching } from "./watching.ts";

function watched(watchable = true) {
  const root = scratchFolder();
  const watching = new Watching(scratchFolder());
  if (!watchable) watching.covers = () => false;
  const tree = new Tree(root, watching);
  onTestFinished(async () => {
    await tree.close();
    watching.close();
  });
  return { root, tree, watching };
}

function namesIn(folder, prefix = "") {
  const inner = [...folder.folders].flatMap(([name, child]) => [
    prefix + name,
    ...namesIn(child, `${prefix}${name}/`),
  ]);
  return [...[...folder.files, ...folder.links].map((name) => prefix + name), ...inner].toSorted((a, b) =>
    a < b ? -1 : 1,
  );
}

const STEPS = {
  file: (a) => fs.writeFileSync(a, ""),
  folder: (a) => fs.mkdirSync(a, { recursive: true }),
  remove: (a) => fs.rmSync(a, { recursive: true }),
  move: (a, b) => fs.renameSync(a, b),
};

test.each([true, false])("it agrees with a scan after any changes (watching: %s)", async (watchable) => {
  const { root, tree } = watched(watchable);
  const path = fc
    .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 3 })
    .map((names) => [root, ...names].join("/"));
  const step = fc.tuple(fc.constantFrom("file", "folder", "folder", "remove", "move", "move"), path, path);
  for (const round of await fc.sample(fc.array(step, { maxLength: 8 }), { seed: 11, numRuns: 500 })) {
    for (const [kind, a, b] of round) await Promise.try(STEPS[kind], a, b).catch(() => {});
    expect(namesIn(await tree.fresh())).toEqual(
      fs.readdirSync(root, { recursive: true, encoding: "utf8" }).toSorted(),
    );
  }
});

test("what did not change is the same object", async () => {
  const { root, tree } = watched();
  for (const name of ["a", "b"]) fs.mkdirSync(`${root}/${name}`);
  const before = await tree.fresh();
  expect(await tree.fresh()).toBe(before);
  fs.writeFileSync(`${root}/a/file`, "");
  const after = await tree.fresh();
  expect(after.folders.get("b")).toBe(before.folders.get("b"));
  expect(after.folders.get("a")?.files).toEqual(["file"]);
});

test("a change whose event the kernel dropped is still found", async () => {
  const { root, tree, watching } = watched();
  for (const name of ["busy", "quiet"]) fs.mkdirSync(`${root}/${name}`);
  fs.writeFileSync(`${root}/busy/0`, "");
  await tree.fresh();
  const queue = Number(fs.readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  for (let n = 0; n < queue / 2 + 100; n++) fs.renameSync(`${root}/busy/${n}`, `${root}/busy/${n + 1}`);
  fs.writeFileSync(`${root}/quiet/.env`, "");
  expect(namesIn(await tree.fresh())).toContain("quiet/.env");
  expect(watching.losses).toBeGreaterThan(0);
});

test("a name that is not UTF-8 leads back to its file", async () => {
  const { root, tree } = watched();
  await tree.fresh();
  const folder = Buffer.concat([Buffer.from(`${root}/caf`), Buffer.of(0xe9)]);
  fs.mkdirSync(folder);
  fs.writeFileSync(Buffer.concat([folder, Buffer.from("/한글")]), "inside");
  expect(fs.readFileSync(onDisk(`${root}/${namesIn(await tree.fresh())[1]}`), "utf8")).toBe("inside");
});

test("a root that is replaced is read anew", async () => {
  const { root, tree } = watched();
  fs.writeFileSync(`${root}/old`, "");
  await tree.fresh();
  fs.rmSync(root, { recursive: true });
  fs.mkdirSync(`${root}/new`, { recursive: true });
  expect(namesIn(await tree.fresh())).toEqual(["new"]);
});
