import { execSync } from "node:child_process";
import fs from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scratchMachine } from "../../../test/support/world.ts";
import { sameStaged, stagedIn } from "./index-file.ts";

const FILES = { a: "1", "dir/b": "2", [`dir/${"long".repeat(50)}`]: "3", é: "4" };

function repository(format = "sha1", version = 2) {
  const { root, env, path } = scratchMachine(FILES);
  const sh = (line) => execSync(line, { cwd: root, env, encoding: "utf8", stdio: "pipe" });
  const indexAfter = (line) => (sh(line), fs.readFileSync(path(".git/index")));
  const start = `git init -q --object-format=${format} && git add -A && git commit -qm first`;
  return { sh, indexAfter, index: indexAfter(`${start} && git update-index --index-version ${version}`) };
}

const namesIn = (index) => stagedIn(index) ?? expect.unreachable("the index cannot be read");
const stage = (entries) =>
  `id=$(git rev-parse :a); printf "${entries.map(([n, name]) => `100644 $id ${n}\\t${name}\\n`).join("")}" | git update-index --index-info`;

/** Each step builds on the last, and lists the names whose staging it changes. */
const STEPS: [string, string[]][] = [
  ["touch -d 2001-01-01 a dir/b && git status", []],
  ["git update-index --untracked-cache && git status", []],
  ["git -c index.threads=2 update-index --force-write-index", []],
  ["echo more >> a && git add a", ["a"]],
  ["git update-index --chmod=+x a", ["a"]],
  ["git update-index --assume-unchanged a", ["a"]],
  ["git update-index --skip-worktree dir/b", ["dir/b"]],
  ["touch new && git add -N new", ["new"]],
  ["git add new", ["new"]],
  ["git rm -q --cached é", ["é"]],
  [stage([1, 2, 3].map((n) => [n, "both"])), ["both"]],
  [stage([[1, "both"]]).replace(":a", ":new"), ["both"]],
  [stage([[0, "\\377"]]), ["\uDCFF"]],
  [stage([[0, "n".repeat(4096)]]), ["n".repeat(4096)]],
];

describe.each(["sha1", "sha256"])("%s", (format) => {
  test.each([2, 4])("version %i shows what is staged, and nothing else", (version) => {
    const { sh, indexAfter, index } = repository(format, version);
    expect([...namesIn(index).keys()]).toEqual(sh("git ls-files -z").split("\0").slice(0, -1));
    expect(namesIn(index).get("a")).toContain(sh("git rev-parse :a").trim());
    let last = index;
    for (const [line, names] of STEPS) {
      const next = indexAfter(line);
      const [before, after] = [namesIn(last), namesIn(next)];
      const all = [...new Set([...before.keys(), ...after.keys()])];
      const changed = all.filter((name) => before.get(name) !== after.get(name));
      expect([line, changed, sameStaged(last, next)]).toEqual([line, names, names.length === 0]);
      last = next;
    }
    expect(sameStaged(last, indexAfter(`git update-index --index-version ${version === 4 ? 3 : 4}`))).toBe(
      true,
    );
  });

  test("an index may lack its checksum, be sparse or be empty, but not be split", () => {
    const { indexAfter, index } = repository(format);
    const unsummed = Buffer.from(index).fill(0, index.length - (format === "sha1" ? 20 : 32));
    expect(sameStaged(index, unsummed)).toBe(true);
    const split = indexAfter("git update-index --split-index");
    expect([stagedIn(split), sameStaged(split, split)]).toEqual([undefined, false]);
    const sparse = indexAfter(
      "git update-index --no-split-index && git sparse-checkout set --sparse-index x",
    );
    expect([...namesIn(sparse).keys()]).toEqual(["a", "dir/", "é"]);
    expect(stagedIn(indexAfter("git read-tree --empty"))).toEqual(new Map());
  });
});

test.each([2, 4])("a damaged index of version %i never throws", async (version) => {
  const { index } = repository("sha1", version);
  for (const length of [0, 11, 12, 100, index.length - 1])
    expect(stagedIn(index.subarray(0, length))).toBeUndefined();
  const damage = fc.property(fc.nat(index.length - 1), fc.nat(255), (at, byte) => {
    const damaged = Buffer.from(index).fill(byte, at, at + 1);
    expect(sameStaged(damaged, damaged)).toBe(stagedIn(damaged) !== undefined);
  });
  await fc.assert(damage, { numRuns: 2000 });
});

test("names that unfold to far more than the file holds are refused", () => {
  const { indexAfter } = repository("sha1", 4);
  const entries = `seq -f "100644 $(git rev-parse :a) 0\t${"n".repeat(4000)}%g" 500`;
  expect(stagedIn(indexAfter(`${entries} | git update-index --index-info`))).toBeUndefined();
});
