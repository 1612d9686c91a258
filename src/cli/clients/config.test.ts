import * as fc from "fast-check";
import { expect, test } from "vitest";
import { edited } from "./config.ts";

test.each([
  ['{\n  "a": 1 // why\n}', '{\n  "a": 1, // why\n  "b": true\n}'],
  ['{\r\n\t"a": 1,\r\n\t/* end */\r\n}', '{\r\n\t"a": 1,\r\n\t/* end */\r\n\t"b": true,\r\n}'],
  ['\uFEFF{ "a": [1,2] }', '\uFEFF{ "a": [1,2], "b": true }'],
  ["{\n  // nothing yet\n}\n", '{\n  // nothing yet\n  "b": true\n}\n'],
  ["{}", '{\n  "b": true\n}'],
])("a JSON key comes and goes in the style of %j", (before, after) => {
  expect(edited("a.json", before, ["b"], true)).toBe(after);
  expect(edited("a.json", after, ["b"], undefined)).toBe(before);
});

test("removing a JSON key leaves what follows it out of the comment before it", () => {
  expect(edited("a.json", '{ // c\n"b": 1, "a": 2 }', ["b"], undefined)).toBe('{ // c\n "a": 2 }');
});

test("adding to any JSON document and removing again gives back its text", async () => {
  const documents = fc.dictionary(fc.constantFrom("a", "c"), fc.jsonValue({ maxDepth: 2 }));
  await fc.assert(
    fc.property(documents, fc.constantFrom("", "  ", "\t"), (data, indent) => {
      const text = JSON.stringify(data, null, indent);
      expect(edited("a.json", edited("a.json", text, ["b"], { c: [1] }), ["b"], undefined)).toBe(text);
    }),
  );
});

test.each([
  [["key"], 1],
  [["servers", "b"], { env: { A: "b" } }],
  [["features", "b"], false],
])("TOML comments outlive %j", (at, value) => {
  const text =
    "# top\na = 1.0\n\n# features\n[features]\na = true # why\n\n# servers\n[servers.a]\nb = 1\n# end\n";
  expect(edited("a.toml", edited("a.toml", text, at, value), at, undefined).trim()).toBe(text.trim());
});
