import * as fc from "fast-check";
import * as iconv from "iconv-lite";
import { expect, test } from "vitest";
import { editBytes, rewriteBytes } from "./edit.ts";

const KOREAN = "// 안녕하세요 이것은 똠방각하 한글 주석입니다 이 파일은 설정을 담고 있습니다\n";
const JAPANESE = "// これは日本語のコメントです。表示するソフト\n";
const bytesOf = (text: string, encoding = "utf-8") => Buffer.from(iconv.encode(text, encoding));
const failure = (code: string, text: string) =>
  expect.objectContaining({ code, message: expect.stringContaining(text) });

// name, encoding, before, old, new, after, lines; every case sets `all`
test.each<[string, string, string, string, string, string, number[]]>([
  ["literal new text", "utf-8", "a\nb\n", "b", "cost: $$5 $& $1", "a\ncost: $$5 $& $1\n", [2]],
  ["literal new text on CRLF", "utf-8", "a\r\nb\r\n", "b", "$&\n$1", "a\r\n$&\r\n$1\r\n", [2]],
  ["every occurrence", "utf-8", "aaa\n\naa", "aa", "b", "ba\n\nb", [1, 3]],
  ["LF on CRLF", "utf-8", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n", [1]],
  ["a leading LF on CRLF", "utf-8", "a\r\nb\r\n", "\nb", "", "a\r\n", [1]],
  ["an unterminated CRLF file", "utf-8", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc", [2]],
  ["CRLF on CRLF", "utf-8", "a\r\nb\r\n", "a\r\nb", "x\r\ny\nz", "x\r\ny\r\nz\r\n", [1]],
  ["CRLF on LF", "utf-8", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n", [1]],
  ["mixed endings", "utf-8", "a\nb\r\na\r\n", "a", "x\ny", "x\ny\nb\r\nx\r\ny\r\n", [1, 3]],
  ["mixed endings inside", "utf-8", "a\r\nb\nc\r\n", "a\nb\nc", "x\na\nb\nc", "x\r\na\r\nb\nc\r\n", [1]],
  ["CRLF to LF", "utf-8", "a\r\nb\r\n", "\r\n", "\n", "a\nb\n", [1, 2]],
  ["LF to CRLF", "utf-8", "a\nb\r\n", "\n", "\r\n", "a\r\nb\r\n", [1, 2]],
  ["a BOM", "utf-8", "\uFEFFa\n", "a", "한", "\uFEFF한\n", [1]],
  ["UTF-16LE", "utf-16le", "\uFEFF\u6100\u0100\r\na", "a", "😀\n", "\uFEFF\u6100\u0100\r\n😀\r\n", [2]],
  ["UTF-16BE", "utf-16be", "\uFEFF\u0100\u6100\na", "a", "한", "\uFEFF\u0100\u6100\n한", [2]],
  ["Latin-1", "latin1", "café\nx=1\n", "café", "thé", "thé\nx=1\n", [1]],
  ["a CP949 trail byte", "cp949", `${KOREAN}c\n`, "c", "똠", `${KOREAN}똠\n`, [2]],
  ["Korean", "cp949", KOREAN, "한글", "우리말", KOREAN.replace("한글", "우리말"), [1]],
  ["a Shift_JIS trail byte", "shift_jis", `${JAPANESE}\\\n`, "\\", "/", `${JAPANESE}/\n`, [2]],
  ["short CP949", "cp949", "똠방각하\nname = 1\n", "name = 1", "n = 2", "똠방각하\nn = 2\n", [2]],
])("%s", (_, encoding, before, old, fresh, after, lines) => {
  const result = editBytes("f", bytesOf(before, encoding), { old, new: fresh, all: true });
  expect(result).toEqual({ bytes: bytesOf(after, encoding), lines });
});

test.each<[string, Buffer, string, string, string, string]>([
  ["twice", bytesOf("a\nb\na\n"), "a", "x", "conflict", "lines 1, 3."],
  ["twice, overlapping", bytesOf("a\na\na\n"), "a\na", "x", "conflict", "lines 1, 2."],
  ["very often", bytesOf("a\n".repeat(50)), "a", "x", "conflict", "10, and more"],
  ["other whitespace", bytesOf("a\n\tb  c\n"), "  b c", "x", "conflict", "whitespace at line 2"],
  ["another second line", bytesOf("a\nb\nc\n"), "b\nx", "x", "conflict", "first line is at line 2"],
  ["absent", bytesOf("a\n"), "z", "x", "conflict", "Read the file again"],
  ["empty", bytesOf("a"), "", "x", "invalid_input", "empty"],
  ["no change", bytesOf("a"), "a", "a", "invalid_input", "same"],
  ["binary", bytesOf("a\0"), "a", "b", "invalid_input", "binary"],
  ["not in the encoding", bytesOf(KOREAN, "cp949"), "//", "a😀", "invalid_input", '"😀"'],
  ["half a surrogate pair", bytesOf("a"), "a", "\ud83d", "invalid_input", "cannot hold"],
  [
    "a trail byte under a wrong guess",
    bytesOf("똠방각하\nname = 1\n", "cp949"),
    "c",
    "x",
    "conflict",
    "uncertain",
  ],
])("refuses: %s", (_, before, old, fresh, code, text) => {
  expect(() => editBytes("f", before, { old, new: fresh })).toThrow(failure(code, text));
});

test("an odd last byte of UTF-16 is kept", () => {
  const { bytes } = editBytes("f", Buffer.from("feff0061d80007", "hex"), { old: "a", new: "b" });
  expect(bytes.toString("hex")).toBe("feff0062d80007");
});

const around = (head: Uint8Array, text: string, tail: Uint8Array) =>
  Buffer.concat([Buffer.from("#"), head, Buffer.from(`\n${text}\n`), tail]);

test("bytes outside the edit are unchanged, whatever they are", async () => {
  const noise = fc.uint8Array({ min: 1, maxLength: 60 });
  const property = fc.property(noise, noise, (head, tail) => {
    const { bytes } = editBytes("f", around(head, "old line", tail), { old: "old line", new: "new" });
    expect(bytes).toEqual(around(head, "new", tail));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

const others = (each: string) => each.replace(/[ -~]/g, "");

test.each([
  ["cp949", "똠햏뷁한"],
  ["shift_jis", "表ソ能ｱあ"],
  ["big5", "許功蓋中"],
  ["gb18030", "丄葾中😀"],
])("no character of a short %s file is ever cut", async (encoding, letters) => {
  const text = fc.string({ unit: fc.constantFrom(...Array.from(`${letters}c\\A0 \n`)), maxLength: 12 });
  const property = fc.property(text, fc.constantFrom("c", "\\", "A", "0", "d"), (before, old) => {
    try {
      const { bytes } = editBytes("f", bytesOf(before, encoding), { old, new: "--", all: true });
      expect(others(iconv.decode(bytes, encoding))).toBe(others(before));
    } catch (error) {
      expect(error).toMatchObject({ code: "conflict" });
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  ["CRLF lines", "utf-8", `${"x".repeat(290)} old\r\n`],
  ["one line", "utf-8", `${"x".repeat(290)} old`],
  ["CP949", "cp949", `${KOREAN.repeat(3)}한old`],
])("100,000 occurrences in a large file: %s", (_, encoding, unit) => {
  const fill = (text: string) => Buffer.concat(Array(100_000).fill(bytesOf(text, encoding)));
  const { bytes, lines } = editBytes("f", fill(unit), { old: "old", new: "newer", all: true });
  expect(lines.length).toBe(100_000);
  expect(bytes.equals(fill(unit.replace("old", "newer")))).toBe(true);
});

test("an edit cannot blow a file up", () => {
  const edit = { old: "a", new: "b".repeat(100_000), all: true };
  expect(() => editBytes("f", Buffer.alloc(100_000, "a"), edit)).toThrow(failure("too_large", "would grow"));
});

test.each([
  ["a new file", undefined, "é\r\n", bytesOf("é\r\n")],
  ["CRLF", bytesOf("a\r\n"), "b\n", bytesOf("b\n")],
  ["a BOM", bytesOf("\uFEFFa"), "b", bytesOf("\uFEFFb")],
  ["a BOM on both sides", bytesOf("\uFEFFa"), "\uFEFFb", bytesOf("\uFEFFb")],
  ["UTF-16LE", bytesOf("\uFEFFa", "utf-16le"), "한", bytesOf("\uFEFF한", "utf-16le")],
  ["UTF-16BE", bytesOf("\uFEFFa", "utf-16be"), "한", bytesOf("\uFEFF한", "utf-16be")],
  ["CP949", bytesOf(KOREAN, "cp949"), "한", bytesOf("한")],
  ["binary", Buffer.of(0), "a", bytesOf("a")],
])("rewrites %s", (_, before, content, after) => {
  expect(rewriteBytes("f", before, content)).toEqual(after);
});
