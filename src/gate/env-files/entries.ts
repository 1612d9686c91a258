// Reads an env file. Dialects differ on escapes and on `$`, so each entry also keeps the text that it was written as.
import { join } from "node:path";
import { readTextFile } from "../files/text-file.ts";

export interface Entry {
  key: string;
  /** Without its quotes. */
  value: string;
  /** All of it up to the value, and the value as it was written. No comment is part of either. */
  lead: string;
  written: string;
}

export interface EnvText {
  bytes: Buffer;
  /** With no comments, which often hold the values of earlier days. */
  bare: string;
  entries: Entry[];
  /** The lines and comments that are no entry. They may be the rest of a value. */
  strays: string[];
}

/** A quote that is not closed at the end of a line is an ordinary character, or it could take in the keys below. */
const QUOTED = String.raw`(?:"(?:\\[^]|[^"\\])*"|'[^']*'|\x60[^\x60]*\x60)(?=[ \t]*(?:#.*)?$)`;
const PEM = "-----BEGIN[^-]*-----[^-]*-----END.*";
const ENTRY = new RegExp(
  String.raw`^[ \t]*((?:(?:export|declare -x)[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*)(?:(${QUOTED})|(${PEM}|.*))`,
  "gm",
);
export const ENV_NAME = /^\.env(\.|$)|\.env$/i;

export function readEnvFile(root: string, name: string): EnvText | undefined {
  const file = readTextFile(join(root, name));
  return (
    file && {
      bytes: file.bytes,
      bare: withoutComments(file.text),
      entries: entriesIn(file.text),
      strays: straysIn(file.text),
    }
  );
}

function straysIn(text: string): string[] {
  const rest = text.replace(ENTRY, (entry) => /\s#.*$/.exec(entry)?.[0] ?? "");
  return rest
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

function withoutComments(text: string): string {
  const entryOrLine = new RegExp(`${ENTRY.source}.*|^.+`, "gm");
  return text.replace(entryOrLine, (line) => {
    const [entry] = /^[ \t]*#/.test(line) ? [] : entriesIn(line);
    return entry ? entry.lead + entry.written : line.replace(/(^|\s)#.*/, "");
  });
}

function entriesIn(text: string): Entry[] {
  return Array.from(text.matchAll(ENTRY), ([, lead = "", key = "", quoted, plain = ""]) => {
    const written = quoted ?? (plain.split(/(?:^|\s)#/)[0] ?? "").trimEnd();
    return { key, value: quoted?.slice(1, -1) ?? written, lead, written };
  });
}
