import { execFileSync } from "node:child_process";
import * as iconv from "iconv-lite";
import { expect, test } from "vitest";
import { decode, encodingOf, newlineOf, textOf } from "./encoding.ts";

const KOREAN = "// 안녕하세요 이것은 똠방각하 한글 주석입니다 이 파일은 설정을 담고 있습니다\n";

test.each([
  ["utf-8", "", false],
  ["utf-8", "한글 😀\n", false],
  ["utf-8", "한글\n", true],
  ["utf-16le", "한글 😀\n", true],
  ["utf-16be", "한글 😀\n", true],
  ["cp949", KOREAN, false],
  ["cp949", "x = 1\n".repeat(30_000) + KOREAN.repeat(3), false],
  ["shift_jis", "// これは日本語のコメントです。表示するソフト\n", false],
  ["latin1", "café\nx=1\n", false],
])("reads %s (case %#)", (encoding, text, addBOM) => {
  const bytes = Buffer.from(iconv.encode(text, encoding, { addBOM }));
  expect(textOf(bytes)).toBe(text);
  expect(newlineOf(encodingOf(bytes, true) ?? "")).toEqual(Buffer.from(iconv.encode("\n", encoding)));
});

test.each(["610062", "89504e470d0a1a0a00", "fffe000061000000", "efbbbf00"])("%s is binary", (hex) => {
  expect(textOf(Buffer.from(hex, "hex"))).toBeUndefined();
});

test("a sample of UTF-8 may end anywhere", () => {
  const bytes = Buffer.from("aé한😀é한😀");
  for (let end = 0; end <= bytes.length; end++)
    expect(encodingOf(bytes.subarray(0, end), false)).toBe("utf-8");
});

test("UTF-8 with one stray byte is still UTF-8", () => {
  const bytes = Buffer.concat([Buffer.from(KOREAN), Buffer.of(0xff, 0x0a)]);
  expect(decode(bytes, encodingOf(bytes, true) ?? "")).toBe(`${KOREAN}\uFFFD\n`);
});

test("UTF-8 loads neither library", () => {
  const script = `
    const { textOf } = await import(${JSON.stringify(new URL("encoding.ts", import.meta.url))});
    const { createRequire } = await import("node:module");
    textOf(Buffer.from("한글"));
    console.log(JSON.stringify(Object.keys(createRequire(import.meta.url).cache)));`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script]).toString()).toBe("[]\n");
});
