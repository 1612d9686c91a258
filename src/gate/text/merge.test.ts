import * as fc from "fast-check";
import { expect, test } from "vitest";
import { merge } from "./merge.ts";

const bytes = (text) => Buffer.from(text.replaceAll(" ", "\n"));

test.each([
  ["neighbouring lines", "a b c ", "A b c ", "a B c ", "A B c "],
  ["lines that end in CR", "a\rb\r", "A\rb\r", "a\rB\r", "A\rB\r"],
  ["the same edit on both sides", "a b c ", "A b c ", "A b C ", "A b C "],
  ["a deletion beside an addition", "a b ", "a ", "a b c ", "a c "],
  ["the same line", "a b ", "a B ", "a b2 ", undefined],
  ["additions at one place", "a ", "a b ", "a c ", undefined],
  ["an addition inside a deletion", "a b c d ", "a d ", "a b x c d ", undefined],
  ["a last line with no end that would run into the next", "a b ", "a b", "a b c ", undefined],
])("%s", (_, base, ours, theirs, merged) => {
  expect(merge(bytes(base), bytes(ours), bytes(theirs))).toEqual(merged && bytes(merged));
});

test("edits to different lines give both, whichever side made which", async () => {
  const fate = fc.constantFrom("keep", "keep", "ours", "theirs", "ours drops", "theirs drops");
  for (const fates of await fc.sample(fc.array(fate, { maxLength: 12 }), { seed: 5, numRuns: 500 })) {
    const after = (...sides) =>
      bytes(
        fates
          .map((each, n) =>
            sides.includes(each)
              ? `${each}${n} `
              : sides.some((side) => each === `${side} drops`)
                ? ""
                : `${n} `,
          )
          .join(""),
      );
    expect(merge(after(), after("ours"), after("theirs"))).toEqual(after("ours", "theirs"));
  }
});
