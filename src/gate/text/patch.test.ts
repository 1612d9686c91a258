import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createTwoFilesPatch } from "diff";
import * as fc from "fast-check";
import * as iconv from "iconv-lite";
import { expect, onTestFinished, test } from "vitest";
import { parsePatch } from "./patch.ts";

type Files = Record<string, string>;

function run(patch: string, before: Files, encoding = "utf-8"): Files {
  const files = { ...before };
  for (const each of parsePatch(patch)) {
    const old = each.from === undefined ? "" : (files[each.from] ?? expect.fail(`no file ${each.from}`));
    const bytes = each.apply(Buffer.from(iconv.encode(old, encoding)));
    if (each.from !== undefined) delete files[each.from];
    if (each.to !== undefined) files[each.to] = iconv.decode(bytes, encoding, { stripBOM: false });
  }
  return files;
}

const unified = (hunks: string) => `--- a/f\n+++ b/f\n${hunks}`;
const block = (body: string) => `*** Begin Patch\n${body}*** End Patch\n`;
const codex = (hunks: string) => block(`*** Update File: f\n${hunks}`);
const HUNK = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";
const NO_NEWLINE = "\\ No newline at end of file\n";
const TIME = "2024-05-06 07:08:09.000000000 +0200";

test.each([
  ["plain", unified(HUNK)],
  ["no prefixes", `--- f\n+++ f\n${HUNK}`],
  ["timestamps", `--- f\t${TIME}\n+++ f  ${TIME}\n${HUNK}`],
  ["a backup copy", `--- f.orig\t${TIME}\n+++ f\t${TIME}\n${HUNK}`],
  ["git's other prefixes", `diff --git i/f w/f\nindex 1..2 100644\n--- i/f\n+++ w/f\n${HUNK}`],
  ["wrong numbers", unified("@@ -70,9 +70,1 @@\n a\n-b\n+B\n c\n")],
  ["counts that are too small", unified("@@ -1 +1 @@\n a\n-b\n+B\n c\n")],
  ["a line of spaces after it", unified(`${HUNK}   \n`)],
  ["no numbers", unified("@@ ... @@\n-b\n+B\n")],
  ["a mail", `From 1234567 Mon\nSubject: x\n\n- why\n---\n f | 2 +-\n\n${unified(HUNK)}-- \n2.43.0\n\n`],
  ["Codex", codex("@@\n a\n-b\n+B\n")],
  ["Codex without @@", codex("-b\n+B\n")],
  ["Codex with spacing", block("\n*** Update File: f\n\n@@ a\n-b\n+B\n\n\n")],
  ["Codex in a here-document", `apply_patch <<'EOF'\n${codex("-b\n+B\n")}EOF\n`],
])("%s, however it is wrapped", (_, patch) => {
  const fenced = `Here it is:\n\`\`\`diff\n${patch}\`\`\`\nDone.`;
  for (const text of [patch, patch.trimEnd(), `\uFEFF${patch}`, `\n\n${patch}\n\n`, fenced]) {
    for (const form of [text, text.replaceAll("\n", "\r\n")]) {
      expect(run(form, { f: "a\nb\nc\n" })).toEqual({ f: "a\nB\nc\n" });
      expect(run(form, { f: "\uFEFFa\r\nb\r\nc" })).toEqual({ f: "\uFEFFa\r\nB\r\nc" });
    }
  }
});

test.each([
  ["the nearest fit", "x\na\nb\nx\nc\n", unified("@@ -5 +5 @@\n-x\n+y\n"), "x\na\nb\ny\nc\n"],
  ["hunks out of order", "x\nb\nx\n", unified("@@ -2 +2 @@\n-b\n+B\n@@ -1 +1 @@\n-x\n+y\n"), "y\nB\nx\n"],
  ["the same hunk twice", "x\nx\n", unified("@@ -1 +1 @@\n+y\n x\n".repeat(2)), "y\nx\ny\nx\n"],
  ["shared context", "a\nb\nc\n", unified("@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n"), "A\nb\nC\n"],
  ["empty context", "a\n\nb\n", unified("@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n"), "a\n\nB\n"],
  [
    "lines like headers",
    "-- x\nb\n",
    unified("@@ -1 +1 @@\n--- x\n+++ y\n@@ -2 +2 @@\n-b\n+B\n"),
    "++ y\nB\n",
  ],
  ["a newline added", "a", unified(`@@ -1 +1 @@\n-a\n${NO_NEWLINE}+a\n`), "a\n"],
  ["a newline removed", "a\n", unified(`@@ -1 +1 @@\n-a\n+a\n${NO_NEWLINE}`), "a"],
  ["mixed endings", "a\nb\r\nc\n", unified(HUNK), "a\nB\r\nc\n"],
  ["anchors", "A\n f\n x\nB\n f\n x\n", codex("@@ B\n@@ f\n- x\n+ y\n"), "A\n f\n x\nB\n f\n y\n"],
  ["the end of the file", "x\nx\n", codex("-x\n+y\n*** End of File\n"), "x\ny\n"],
  ["only new lines", "a\r\nb", codex("@@\n+c\n@@\n+d\n"), "a\r\nb\r\nc\r\nd\r\n"],
  ["an exact fit before a loose one", " x\nx\n", codex("-x\n+y\n"), " x\ny\n"],
  ["loose context keeps its bytes", "\t“a” – b \nc\n", codex(' "a" - b\n-c\n+d\n'), "\t“a” – b \nd\n"],
  ["a blank line past the end", "a\n", codex(" a\n\n+b\n"), "a\n\nb\n"],
  ["a quoted marker", "*** End Patch\na\n", codex(" *** End Patch\n-a\n+b\n"), "*** End Patch\nb\n"],
])("%s", (_, before, patch, after) => {
  expect(run(patch, { f: before })).toEqual({ f: after });
});

test.each<[string, Files, string, Files]>([
  [
    "Codex",
    { d: "\0", m: "a\n", n: "\0" },
    block(
      "*** Add File: a b\n+1\n+\n*** Add File: e\n*** Delete File: d\n" +
        "*** Update File: m\n*** Move to: x/m\n@@\n-a\n+b\n*** Update File: n\n*** Move to: o\n",
    ),
    { "a b": "1\n\n", e: "", "x/m": "b\n", o: "\0" },
  ],
  ["two blocks", {}, block("*** Add File: a\n+1\n") + block("*** Add File: b\n+2\n"), { a: "1\n", b: "2\n" }],
  [
    "counts that reach into the next header",
    { f: "a\n", g: "a\n", d: "x\n" },
    unified("@@ -1,2 +1,2 @@\n-a\n+b\n--- a/g\n+++ b/h\n@@ -1,5 +1,5 @@\n-a\n+c\n--- a/d\n+++ /dev/null\n"),
    { f: "b\n", h: "c\n" },
  ],
  [
    "diff -N",
    {},
    `diff -Nu a/n b/n\n--- a/n\t1970-01-01 01:00:00 +0100\n+++ b/n\t${TIME}\n@@ -0,0 +1 @@\n+x\n`,
    { n: "x\n" },
  ],
  [
    "git without prefixes",
    {},
    "diff --git b/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n",
    { "b/n": "x\n" },
  ],
])("several files: %s", (_, before, patch, after) => {
  expect(run(patch, before)).toEqual(after);
});

test.each(["cp949", "utf-16le", "utf-16be"])("keeps %s", (encoding) => {
  const head = `${encoding === "cp949" ? "" : "\uFEFF"}// 안녕하세요 이것은 똠방각하 한글 주석입니다\r\n`;
  const after = run(codex("-한글\n+우리말\n"), { f: `${head}한글\r\n` }, encoding);
  expect(after).toEqual({ f: `${head}우리말\r\n` });
});

const GIT = "diff --git a/f b/g\n";
test.each([
  ["", "invalid_input", "names no file"],
  [HUNK, "invalid_input", "Line 1 "],
  [unified(""), "invalid_input", "no hunks"],
  [unified("@@ -1 +1 @@\n"), "invalid_input", "empty hunk"],
  [unified("@@ -1 +1 @@\n-a\n+A\nb\n-c\n+C\n"), "invalid_input", 'Line 6 of the patch, "b"'],
  [unified(`@@ -1 +1 @@\n+A\n${NO_NEWLINE}+B\n`), "invalid_input", "Line 6 "],
  [unified(HUNK) + codex("-a\n"), "invalid_input", "Line 8 "],
  [codex("-a\n") + unified(HUNK), "invalid_input", "Line 5 "],
  [`rename from f\nrename to g\n${unified(HUNK)}`, "invalid_input", "Line 1 "],
  [`--- old/f\t${TIME}\n+++ new/f\t${TIME}\n${HUNK}`, "invalid_input", "another file"],
  [`${GIT}copy from f\ncopy to g\n`, "invalid_input", "copies"],
  [`${GIT}new file mode 120000\n`, "invalid_input", "symbolic link"],
  [`${GIT}index 1..2 160000\n`, "invalid_input", "submodule"],
  [`${GIT}index 1..2\nGIT binary patch\n`, "invalid_input", "binary"],
  [`${GIT}Binary files a/f and b/g differ\n`, "invalid_input", "binary"],
  ["*** Begin Patch\n*** Add File: n\n+a\n", "invalid_input", "cut short"],
  [block("*** Add File: n\n+a\nb\n"), "invalid_input", "Line 4 "],
  [block("*** Rename File: f\n"), "invalid_input", "Line 2 "],
  [block("*** Delete File: f\n-a\n"), "invalid_input", "Line 3 "],
  [codex(""), "invalid_input", "no hunks"],
  [codex("-a\n*** End of File\n+b\n"), "invalid_input", "Line 5 "],
  [block("*** Delete File: f\n".repeat(1001)), "too_large", "1001 files"],
  [unified(`${HUNK}@@ -9 +9 @@\n-z\n`), "conflict", "Hunk 2 does not fit f: it expects these lines:\n  z\n"],
  [unified(HUNK + HUNK), "conflict", "overlaps hunk 1"],
  [unified("@@ -9,0 +10 @@\n+z\n"), "conflict", "the file has 4"],
  [unified("@@\n-a\n"), "conflict", "both line 1 and line 4"],
  [unified(`@@ -2 +2 @@\n-b\n+B\n${NO_NEWLINE}`), "conflict", "at the end of the file"],
  ["--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "conflict", "not deleted"],
  ["diff --git a/f b/f\ndeleted file mode 100644\nindex e69de29..0000000\n", "conflict", "not deleted"],
  [codex("@@ z\n-a\n"), "conflict", "@@ line"],
  [codex("@@ c\n-b\n"), "conflict", "after line 3"],
])("refuses case %#", (patch, code, text) => {
  const failure = expect.objectContaining({ code, message: expect.stringContaining(text) });
  expect(() => run(patch, { f: "a\nb\nc\na\n" })).toThrow(failure);
});

const LINES = ["a", "b", "", " ", "-- x", "++ y", "- ", "@@ z", "\\ x", "```", "한글", "*** End Patch"];
const texts = fc
  .tuple(
    fc.constantFrom("", "", "\uFEFF"),
    fc.array(fc.tuple(fc.constantFrom(...LINES), fc.constantFrom("\n", "\n", "\n", "\r\n")), {
      maxLength: 12,
    }),
    fc.constantFrom("", "", "end", "end\r"),
  )
  .map(([bom, lines, last]) => [bom, ...lines.map((line) => line.join("")), last]);
const pairs = fc.tuple(texts, texts, texts, fc.nat(12), fc.nat(12)).map(([old, one, two, i, j]) => {
  const changed = old
    .toSpliced(i + 1, 1, ...one.slice(1, -1).slice(0, 2))
    .toSpliced(i + j + 2, 2, ...two.slice(-2, -1));
  return { before: old.join(""), after: (i === 0 ? one : changed).join("") };
});

test("a patch from the diff library gives its target", async () => {
  const property = fc.property(pairs, fc.integer({ min: 1, max: 4 }), ({ before, after }, context) => {
    fc.pre(before !== after);
    const patch = createTwoFilesPatch("f", "f", before, after, "", "", { context });
    expect(run(patch, { f: before })).toEqual({ f: after });
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a patch from git gives its target", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "patch-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: cwd, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => spawnSync("git", args, { cwd, env, encoding: "utf8" }).stdout;
  const treeOf = (files: Files, executable?: string) => {
    rmSync(join(cwd, "b"), { recursive: true, force: true });
    mkdirSync(join(cwd, "b"));
    for (const [name, text] of Object.entries(files)) {
      writeFileSync(join(cwd, name), text, { mode: name === executable ? 0o755 : 0o644 });
    }
    git("add", "b");
    return git("write-tree").trim();
  };
  const long = "one\ntwo\nthree\nfour\nfive\nsix\n";
  const before: Files = { "b/옛 것": "moved\n", "b/old": long, "b/gone": "bye", "b/run": "#!\n" };
  const after: Files = { 'b/새 "것"': "moved\n", "b/new one": `${long}7\n`, "b/빈": "", "b/run": "#!\n" };
  (await fc.sample(pairs, { seed: 1, numRuns: 300 })).forEach((pair, index) => {
    before[`b/${index}`] = pair.before;
    after[`b/${index}`] = pair.after;
  });
  git("init");
  const patch = git("diff", "-M", treeOf(before), treeOf(after, "b/run"));
  expect(run(patch, before)).toEqual(after);
  expect(parsePatch(patch).filter((each) => each.executable)).toMatchObject([{ from: "b/run", to: "b/run" }]);
});

const around = (head: Uint8Array, text: string, tail: Uint8Array) =>
  Buffer.concat([Buffer.from("#"), head, Buffer.from(`\n${text}\n`), tail]);

test("bytes outside the changed lines are unchanged, whatever they are", async () => {
  const noise = fc.uint8Array({ min: 1, maxLength: 60 });
  const [patch] = parsePatch(codex("-old line\n+new\n"));
  const property = fc.property(noise, noise, (head, tail) => {
    expect(patch?.apply(around(head, "old line", tail))).toEqual(around(head, "new", tail));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([unified, codex])("20,000 loose hunks with wrong numbers in a large file (case %#)", (form) => {
  const numbers = Array.from({ length: 20_000 }, (_, i) => i);
  const file = (word: string) => numbers.map((i) => `${"same \r\n".repeat(20)}${word} ${i}\r\n`).join("");
  const header = form === unified ? "@@ -1,2 +1,2 @@" : "@@";
  const patch = form(numbers.map((i) => `${header}\n same\n-old ${i}\n+new ${i}\n`).join(""));
  expect(run(patch, { f: file("old") }).f === file("new")).toBe(true);
});
