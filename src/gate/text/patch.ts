import { LIMITS } from "../../base/limits.ts";
import { Failure } from "../../wire/result.ts";
import { applyHunks } from "./apply.ts";
import { BEGIN, readCodex } from "./codex.ts";
import { BOM, textOf } from "./encoding.ts";
import type { Section } from "./hunk.ts";
import { placeCodex, placeUnified, type Place } from "./place.ts";
import { readUnified } from "./unified.ts";

/** An addition has no `from`, a deletion has no `to`, and in a move they differ. */
export type FilePatch = {
  from: string | undefined;
  to: string | undefined;
  /** Undefined if the patch states no mode. */
  executable?: boolean | undefined;
  /** The new content. An addition starts from an empty buffer, and a deletion gives one. */
  apply(before: Buffer): Buffer;
};

/** Reads a unified diff or a `*** Begin Patch` block. A file may come up more than once: apply them in order. */
export function parsePatch(text: string): FilePatch[] {
  const given = (text.startsWith(BOM) ? text.slice(1) : text).split("\n");
  const opening = given.find((line) => line.trim() === BEGIN || /^(?:diff --git |--- |@@)/.test(line));
  // A CR on a header belongs to the patch's own lines. Where headers have none, a CR belongs to the file.
  const lines = opening?.endsWith("\r") ? given.map((line) => line.replace(/\r$/, "")) : given;
  const isCodex = opening?.trim() === BEGIN;
  const sections = isCodex ? readCodex(lines) : readUnified(lines);
  if (sections.length === 0) {
    throw new Failure(
      "invalid_input",
      `The patch names no file.\nSend a unified diff or a "${BEGIN}" block.`,
    );
  }
  if (sections.length > LIMITS.patchFiles) {
    throw new Failure(
      "too_large",
      `The patch has ${sections.length} files.\nSplit it into parts of at most ${LIMITS.patchFiles}.`,
    );
  }
  return sections.map((section) => ({
    from: section.from,
    to: section.to,
    executable: section.executable,
    apply: (before) => apply(section, before, isCodex ? placeCodex : placeUnified),
  }));
}

function apply({ from, to, hunks }: Section, before: Buffer, place: Place): Buffer {
  if (hunks === undefined) return to === undefined ? Buffer.alloc(0) : before;
  const after = applyHunks(from ?? to ?? "", before, hunks, place);
  if (to !== undefined) return after;
  if (textOf(after) === "") return Buffer.alloc(0);
  throw new Failure(
    "conflict",
    `${from} has lines that the patch does not show, so it is not deleted.\nRead it again and show them all.`,
  );
}
