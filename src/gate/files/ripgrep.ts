import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { rgPath } from "@vscode/ripgrep";
import { LIMITS } from "../../base/limits.ts";
import { escapePath } from "../../policy/path-pattern.ts";
import { Failure } from "../../wire/result.ts";
import { nameFromBytes } from "./names.ts";

export interface Hit {
  path: string;
  /** Undefined for the NUL byte at which the search of a matching file ended. */
  line: number | undefined;
  offset: number;
  bytes: Buffer;
  /** The line goes on after these bytes. */
  cut: boolean;
}

/** `glob` and `leftOut` only save work: the caller decides what is shown. */
interface Query {
  pattern: string;
  start: string;
  /** Whether `start` is a folder. */
  folder: boolean;
  glob: string | undefined;
  leftOut: string[];
  scratch: string;
}

const OPTIONS = [
  ["--no-config", "--no-messages", "--no-ignore", "--hidden", "--crlf", "--engine=auto"],
  ["--with-filename", "--null", "--line-number", "--byte-offset"],
  [`--max-columns=${LIMITS.searchLineBytes}`, "--max-columns-preview"],
].flat();
const CUT = / \[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$/;
/** A notice about a binary file, or a matching line. A file's name may hold line breaks. */
const RECORD =
  /([^\0]*?): (?:WARNING: stopped searching|binary file)[ a-z]*\(found "\\0" byte around offset (\d+)\)\r?\n|([^\0]*)\0(\d+):(\d+):([^\n]*?)\r?\n/gy;

/** Matching lines, as ripgrep finds them. */
export async function* ripgrep({
  pattern,
  start,
  folder,
  glob,
  leftOut,
  scratch,
}: Query): AsyncGenerator<Hit> {
  using cleanUp = new DisposableStack();
  const skipFile = cleanUp.adopt(join(scratch, randomUUID()), (file) => rmSync(file, { force: true }));
  const skips = leftOut
    .filter((path) => !/[\n\r{}]/.test(path))
    .map((path) => escapePath(path.slice(start.length)));
  writeFileSync(skipFile, skips.join("\n"));
  const name = /^(?:\*\*\/)?([\w*?.{},-]+)$/.exec(glob ?? "")?.[1];
  const byName = name ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];

  const cwd = folder ? start : dirname(start);
  const args = [
    ...OPTIONS,
    `--ignore-file=${skipFile}`,
    ...byName,
    `--regexp=${pattern}`,
    "--",
    folder ? "." : start,
  ];
  const child = spawn(rgPath, args, {
    cwd,
    env: {},
    stdio: ["ignore", "pipe", "pipe"],
    timeout: LIMITS.searchMs,
  });
  cleanUp.defer(() => child.kill("SIGKILL"));
  const ending = Promise.all([text(child.stderr), once(child, "close")]);
  ending.catch(() => {});

  let rest = "";
  for await (const chunk of child.stdout.setEncoding("latin1")) {
    const records = rest + String(chunk);
    let end = 0;
    for (const match of records.matchAll(RECORD)) {
      end = match.index + match[0].length;
      yield hitOf(match, cwd);
    }
    rest = records.slice(end);
  }
  const [complaint, [code, signal]] = await ending;
  if (signal) throw new Failure("timed_out", "The search took over a minute.\nNarrow it with path or glob.");
  if (code === 2 && /regex|pattern|glob|literal/i.test(complaint)) {
    const cause = complaint.trim().replace(/^rg: /, "").slice(0, 1000);
    throw new Failure(
      "invalid_input",
      `${cause}\nMend the pattern; a \\ before a character such as ( makes it literal.`,
    );
  }
}

function hitOf([, binary, nulAt, name = "", line, offset, content = ""]: RegExpExecArray, cwd: string): Hit {
  const path = resolve(cwd, nameFromBytes(Buffer.from(binary ?? name, "latin1")));
  if (nulAt) return { path, line: undefined, offset: Number(nulAt), bytes: Buffer.of(0), cut: false };
  const bytes = Buffer.from(content.replace(CUT, ""), "latin1");
  return { path, line: Number(line), offset: Number(offset), bytes, cut: bytes.length < content.length };
}
