// Takes the values of env files out of a command's output. It finds them as they are usually printed, and no other way.
import { unescape } from "node:querystring";
import { parseEnv } from "node:util";
import { MASK, SHORTEST_SECRET } from "../../base/secrets.ts";
import type { Entry } from "./entries.ts";

/** Gives what is safe to pass on of each chunk, and at the end what it has held back. */
export type Mask = (chunk: Buffer | undefined) => Buffer;

/** Alone, these tell nothing, and masking them would garble all output. */
const COMMON =
  /^(development|production|staging|testing|localhost|127\.0\.0\.1|0\.0\.0\.0|(en|dis)abled|warning|verbose|postgres(ql)?|password)$/i;
const URL_PASSWORD = /(?<=:\/\/[^/:@]{0,200}:)[^/]+(?=@)/g;
const JSON_STRING = /(?<=[:[]\s?")[^"]+(?=")/g;

/** What to find, and what to show in its place. */
export function maskingsOf(entries: readonly Entry[], strays: readonly string[]): Map<string, string> {
  const maskings = new Map<string, string>();
  for (const part of strays.flatMap((line) => [
    line,
    line.replace(/["'\\;,]+$/, ""),
    ...(line.match(JSON_STRING) ?? []),
  ]))
    if (part.length >= SHORTEST_SECRET && !COMMON.test(part)) maskings.set(part, MASK);
  for (const entry of entries.filter(({ value }) => value !== "")) {
    const { key, lead, written } = entry;
    const readings = readingsOf(entry);
    const parts = readings.flatMap((text) => [
      text,
      ...text.split("\n"),
      ...(text.match(URL_PASSWORD) ?? []),
      ...(text.match(JSON_STRING) ?? []),
    ]);
    for (const part of new Set(parts.map((each) => each.trim().toWellFormed()))) {
      const forms = COMMON.test(part)
        ? []
        : [part, JSON.stringify(part).slice(1, -1), encodeURIComponent(part), unescape(part)];
      if (part.length >= SHORTEST_SECRET) for (const form of forms) maskings.set(form, MASK);
    }
    // Beside its name, any value is known for what it is.
    for (const text of readings) maskings.set(`${key}=${text}`, `${key}=${MASK}`);
    maskings.set(lead + written, lead + MASK);
  }
  return maskings;
}

/** As it is written, as dotenv reads it, and as a shell does. */
function readingsOf({ value, written }: Entry): string[] {
  const shells = value.replace(/^["']|["'];?$/g, "").replace(/\\(.)/g, "$1");
  return [
    ...new Set([value, value.replaceAll("\\n", "\n"), parseEnv(`A=${written}`)["A"] ?? "", shells]),
  ].filter(Boolean);
}

/** Returns a maker of masks, one for each stream. It works on bytes, so output that is not text passes unchanged. */
export function maskerOf(maskings: Map<string, string>): () => Mask {
  const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
  const needles = [...maskings]
    .map(([found, shown]) => ({ found: bytesOf(found), shown: bytesOf(shown), named: shown !== MASK }))
    .toSorted((a, b) => b.found.length - a.found.length);
  const byStart = Map.groupBy(needles, ({ found }) => startOf(found, 0));
  const starts = new Uint8Array(2 ** 16);
  for (const start of byStart.keys()) starts[start] = 1;
  const firsts = new Set(needles.map(({ found }) => found[0]));

  return () => {
    let held = "";
    let before = "";
    return (chunk) => {
      const text = held + (chunk?.toString("latin1") ?? "");
      let [safe, done, at] = ["", 0, 0];
      for (; at < text.length; at++) {
        if (chunk && at === text.length - 1 && firsts.has(text[at])) break;
        if (!starts[startOf(text, at)]) continue;
        const inWord = /\w/.test(text[at - 1] ?? before);
        // The longest that is there, or that more output may yet complete.
        const needle = byStart
          .get(startOf(text, at))
          ?.find(
            ({ found, named }) =>
              !(named && inWord) &&
              (text.startsWith(found, at) ||
                (chunk && found.length > text.length - at && found.startsWith(text.slice(at)))),
          );
        if (!needle) continue;
        if (needle.found.length > text.length - at) break;
        safe += text.slice(done, at) + needle.shown;
        done = at + needle.found.length;
        at = done - 1;
      }
      [held, before] = [text.slice(at), text[at - 1] ?? before];
      return Buffer.from(safe + text.slice(done, at), "latin1");
    };
  };
}

/** Two bytes as one number. Every needle has at least two. */
function startOf(text: string, at: number): number {
  return (text.charCodeAt(at) << 8) | text.charCodeAt(at + 1);
}
