import { expect, test } from "vitest";
import { diffOf } from "./diff.ts";
import { parsePatch } from "./patch.ts";

const bytesOf = (text?: string) => (text === undefined ? undefined : Buffer.from(text));

test.each([
  ["한글", "a\nb\n", "a\nc\n", "--- a/한글\n+++ b/한글\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"],
  ["f", undefined, "a", "--- /dev/null\n+++ b/f\n@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file\n"],
  ["f", "a\n\n", undefined, "--- a/f\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-\n"],
  ["f\n+x", undefined, "", '--- /dev/null\n+++ "b/f\\n+x"\n'],
  ["f", "a", "a", ""],
  ["f", "\uFEFFa", "a", "The encoding changes from utf-8 with a BOM to utf-8.\n--- a/f\n+++ b/f\n"],
  ["f", undefined, "a\n#\0\n", "Binary file f: absent before, 5 bytes after.\n@@ -0,0 +1,2 @@\n+a\n+#\0\n"],
])("shows %j going from %j to %j", (path, before, after, diff) => {
  expect(diffOf(path, bytesOf(before), bytesOf(after))).toBe(diff);
});

test("large binary content is only measured", () => {
  expect(diffOf("f", Buffer.alloc(1e6), undefined)).toBe(
    "Binary file f: 1000000 bytes before, absent after.\n",
  );
});

const file = (word: string) =>
  Buffer.from(Array.from({ length: 50_000 }, (_, i) => `${word}${i}\n`).join(""));

test("a diff that takes too long shows both sides whole", () => {
  const [patch] = parsePatch(diffOf("f", file("a"), file("b")));
  expect(patch?.apply(file("a")).equals(file("b"))).toBe(true);
});
