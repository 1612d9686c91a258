import { randomBytes } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { keyFor, maskOf, seal, unseal } from "./vault.ts";

const key = randomBytes(32);
const place = { row: "a b", field: "c" };

test("any text comes back, and is sealed differently each time", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "grapheme" }), (text) => {
      const sealed = seal([key], place, text);
      expect(unseal([key], place, sealed)).toBe(text);
      expect(seal([key], place, text)).not.toBe(sealed);
    }),
    { seed: 1 },
  );
});

test("a secret opens only with its key, in its own row and field, and whole", () => {
  const sealed = seal([key], place, "token");
  for (const other of [
    { ...place, row: "x" },
    { ...place, field: "x" },
    { row: "a", field: "b c" },
  ])
    expect(() => unseal([key], other, sealed)).toThrow("does not open");
  expect(() => unseal([randomBytes(32)], place, sealed)).toThrow("does not open");
  for (let at = 3; at < sealed.length - 1; at++) {
    const changed = sealed.slice(0, at) + (sealed[at] === "A" ? "B" : "A") + sealed.slice(at + 1);
    for (const text of [changed, sealed.slice(0, at)])
      expect(() => unseal([key], place, text)).toThrow("does not open");
  }
  expect(() => unseal([key], place, sealed.replace("v1", "v2"))).toThrow("newer Interlock");
});

test("what format 1 stored still opens", () => {
  expect(unseal([Buffer.alloc(32, 7)], place, "v1.XVg-dWklZHJ-L-9DfmGuE3X668Vz_Amnlqth6jowCPJQ")).toBe(
    "token",
  );
});

test("each purpose has a key of its own", () => {
  expect(
    new Set([key, keyFor(key, "secrets"), keyFor(key, "links")].map((each) => each.toString("hex"))).size,
  ).toBe(3);
});

test("a mask shows the end of a long secret, and nothing of a short one", () => {
  expect(["short-secret", "a-token-of-more-than-20-chars"].map(maskOf)).toEqual(["********", "********hars"]);
});
