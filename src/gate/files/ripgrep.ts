import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { rgPath } from "@vscode/ripgrep";
import { LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import { Failure } from "../../wire/result.ts";
import { nameFromBytes } from "./names.ts";
import { statOf } from "./resolve.ts";

export interface Hit {
  path: string;
  line: number;
  offset: number;
  bytes: Buffer;
  /** The line goes on after these bytes. */
  cut: boolean;
}

interface Query {
  pattern: string;
  start: string;
  root: string;
  glob: string | undefined;
}

const OPTIONS = [
  ["--no-config", "--no-messages", "--hidden", "--crlf", "--engine=auto"],
  ["--no-require-git", "--no-ignore-parent", "--no-ignore-global"],
  ["--with-filename", "--null", "--line-number", "--byte-offset"],
  [`--max-columns=${LIMITS.searchLineBytes}`, "--max-columns-preview"],
].flat();
const CUT = / \[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$/;
/** A file's name may hold line breaks, and a notice about a binary file may come before it. */
const RECORD = /(?:[^\0]*found "\\0" byte around offset \d+\)\r?\n)?([^\0]*)\0(\d+):(\d+):([^\n]*?)\r?\n/gy;

/** Matching lines, as ripgrep finds them. Its ignore rules and globs only save work: the caller decides what is shown. */
export async function* ripgrep({ pattern, start, root, glob }: Query): AsyncGenerator<Hit> {
  const inProject = isWithin(root, start);
  const projectIgnores =
    inProject && statOf(`${root}/.gitignore`)?.isFile() ? ["--ignore-file=.gitignore"] : [];
  const narrowing = start === root ? [] : projectIgnores;
  const byName =
    glob && /^(\*\*\/)?[\w*?.{},-]+$/.test(glob)
      ? [`--type-add=wanted:${glob.replace("**/", "")}`, "--type=wanted"]
      : [];
  const args = [...OPTIONS, "--glob=!.git/", ...narrowing, ...byName, `--regexp=${pattern}`, "--", start];
  const child = spawn(rgPath, args, {
    cwd: root,
    env: {},
    stdio: ["ignore", "pipe", "pipe"],
    timeout: LIMITS.searchMs,
  });
  const ending = Promise.all([text(child.stderr), once(child, "close")]);
  ending.catch(() => {});
  try {
    let rest = "";
    for await (const chunk of child.stdout.setEncoding("latin1")) {
      const records = rest + String(chunk);
      let end = 0;
      for (const { 0: whole, 1: path = "", 2: line, 3: offset, 4: content = "", index } of records.matchAll(
        RECORD,
      )) {
        end = index + whole.length;
        const bytes = Buffer.from(content.replace(CUT, ""), "latin1");
        yield {
          path: nameFromBytes(Buffer.from(path, "latin1")),
          line: Number(line),
          offset: Number(offset),
          bytes,
          cut: bytes.length < content.length,
        };
      }
      rest = records.slice(end);
    }
    const [complaint, [code, signal]] = await ending;
    if (signal)
      throw new Failure("timed_out", "The search took over a minute.\nNarrow it with path or glob.");
    if (code === 2 && /regex|pattern|glob|literal/i.test(complaint)) {
      throw new Failure(
        "invalid_input",
        `${complaint.trim().replace(/^rg: /, "").slice(0, 1000)}\nMend the pattern; a \\ before a character such as ( makes it literal.`,
      );
    }
  } finally {
    child.kill("SIGKILL");
  }
}
