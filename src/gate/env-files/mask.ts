// Takes the values of env files out of a command's output. It finds them as they are usually printed, and no other way.
import { MASK, SHORTEST_SECRET } from "../../base/secrets.ts";
import type { Entry } from "./entries.ts";

/** Gives what is safe to pass on of each chunk, and at the end what it has held back. */
export type Mask = (chunk: Buffer | undefined) => Buffer;

/** Alone, these tell nothing, and masking them would garble all output. */
const COMMON =
  /^(development|production|staging|testing|localhost|127\.0\.0\.1|0\.0\.0\.0|(en|dis)abled|warning|verbose|postgres(ql)?|password)$/i;
const URL_PASSWORD = /:\/\/[^/:@]*:([^/]+)@/;

/** What to find, and what to show in its place. */
export function maskingsOf(entries: readonly Entry[]): Map<string, string> {
  const maskings = new Map<string, string>();
  for (const { key, value, lead, written } of entries.filter((entry) => entry.value !== "")) {
    const unescaped = value.replaceAll("\\n", "\n");
    const parts = [value, unescaped, ...unescaped.split("\n"), URL_PASSWORD.exec(value)?.[1] ?? ""];
    const telling = parts
      .map((part) => part.trim())
      .filter((part) => part.length >= SHORTEST_SECRET && !COMMON.test(part));
    for (const part of telling)
      for (const form of [part, JSON.stringify(part).slice(1, -1), encodeURIComponent(part.toWellFormed())])
        maskings.set(form, MASK);
    // Beside its name, any value is known for what it is.
    maskings.set(lead + written, lead + MASK).set(`${key}=${value}`, `${key}=${MASK}`);
  }
  return maskings;
}

/** Returns a maker of masks, one for each stream. It works on bytes, so output that is not text passes unchanged. */
export function maskerOf(maskings: Map<string, string>): () => Mask {
  const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
  const shown = new Map([...maskings].map(([found, mask]) => [bytesOf(found), bytesOf(mask)]));
  const needles = [...shown.keys()].toSorted((a, b) => b.length - a.length);
  const anyOne = new RegExp(needles.map((needle) => RegExp.escape(needle)).join("|"), "g");
  const byFirstByte = Map.groupBy(needles, (needle) => needle[0]);

  /** Where the text ends in what may be the start of a value. */
  function unfinishedAt(text: string): number {
    for (let at = Math.max(0, text.length - (needles[0]?.length ?? 0)); at < text.length; at++) {
      const rest = text.slice(at);
      if (byFirstByte.get(text[at])?.some((needle) => needle.length > rest.length && needle.startsWith(rest)))
        return at;
    }
    return text.length;
  }

  return () => {
    let held = "";
    return (chunk) => {
      const text = held + (chunk?.toString("latin1") ?? "");
      const settled = chunk ? unfinishedAt(text) : text.length;
      let [safe, done] = ["", 0];
      for (const { 0: found, index } of text.matchAll(anyOne)) {
        if (index >= settled) break;
        safe += text.slice(done, index) + shown.get(found);
        done = index + found.length;
      }
      held = text.slice(Math.max(done, settled));
      return Buffer.from(safe + text.slice(done, settled), "latin1");
    };
  };
}
