import { closeSync } from "node:fs";
import { z } from "zod";
import { LIMITS } from "../../base/limits.ts";
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { type LineFile, passLines, readAt, startOfLast, startOfLine } from "../files/lines.ts";
import { openFile } from "../files/open.ts";
import { decode, encodingOf, newlineOf } from "../text/encoding.ts";
import { locate, type Target } from "./target.ts";
import { pathInput, READS, type Tool } from "./tool.ts";

const input = z.strictObject({
  path: pathInput.describe("Relative to the project, or absolute."),
  offset: z
    .int()
    .refine((line) => line !== 0, "lines count from 1")
    .optional()
    .describe("First line, from 1. Negative counts from the end."),
  limit: z.int().min(1).optional().describe(`Most lines. Default ${LIMITS.readLines}.`),
});
type Input = z.infer<typeof input>;

/** The formats that models take, by their first bytes read as Latin-1. */
// oxlint-disable no-control-regex
const IMAGES = {
  png: /^\x89PNG\r\n/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a.{0,10}\0/s,
  webp: /^RIFF.{4}WEBP/s,
};
// oxlint-enable no-control-regex

export const read: Tool<Input> = {
  name: "read",
  description:
    "Read a text file of any size or encoding, or view a PNG, JPEG, GIF or WebP image. A partial result ends with a line in brackets that says how to go on.",
  input,
  annotations: READS,
  async plan(args, { scope, workspace }) {
    const target = locate(scope, await workspace.tree().recent(), args.path);
    return {
      summary: target.name,
      steps: [target.step("read")],
      stage: () => ({ effect: "none", basis: () => target.real, perform: () => readFile(target, args) }),
    };
  },
};

async function readFile({ real, name }: Target, args: Input): Promise<Result> {
  const { fd, stats } = openFile(real, name);
  try {
    const { size } = stats;
    if (size === 0) return { code: "ok", text: "[The file is empty.]" };
    const head = readAt(fd, 0, Math.min(size, LIMITS.resultBytes));
    const signature = head.toString("latin1", 0, 20);
    const [format] = Object.entries(IMAGES).find(([, magic]) => magic.test(signature)) ?? [];
    if (format) return readImage(fd, size, name, format);
    const encoding = encodingOf(head, head.length === size);
    if (!encoding)
      throw new Failure("invalid_input", `${name} is a binary file of ${size} bytes.\nInspect it with run.`);
    return await readLines({ fd, size, newline: newlineOf(encoding) }, head, encoding, args);
  } finally {
    closeSync(fd);
  }
}

function readImage(fd: number, size: number, name: string, format: string): Result {
  if (size > LIMITS.imageBytes) {
    throw new Failure(
      "too_large",
      `${name} is over the ${LIMITS.imageBytes / 2 ** 20} MB that a model takes.\nMake a smaller copy with run.`,
    );
  }
  const image = { mimeType: `image/${format}`, base64: readAt(fd, 0, size).toString("base64") };
  return { code: "ok", text: `${name}: a ${format} image of ${size} bytes.`, image };
}

async function readLines(
  file: LineFile,
  head: Buffer,
  encoding: string,
  { offset = 1, limit }: Input,
): Promise<Result> {
  const found = offset > 0 ? await startOfLine(file, offset) : await startOfLast(file, -offset);
  if (found.start === file.size)
    return { code: "ok", text: `[Nothing there: the file has ${found.lines} lines.]` };
  const first = offset > 0 ? offset : -found.lines;

  const window = found.start === 0 ? head : readAt(file.fd, found.start, LIMITS.resultBytes);
  const wanted = limit ?? LIMITS.readLines;
  const { passed, end } = passLines(window, file.newline, wanted);
  const toTheEnd = found.start + (passed === wanted ? end : window.length) >= file.size;
  const longLine = passed === 0 && !toTheEnd;
  const bytes = toTheEnd || longLine ? window : window.subarray(0, end);
  // A file can be plain ASCII for its first pages and legacy text after them.
  const actual =
    encoding === "utf-8" && found.start > 0 ? (encodingOf(bytes, !longLine) ?? encoding) : encoding;
  const text = decode(bytes, actual);
  if (toTheEnd) return { code: "ok", text };

  const next = first + Math.max(passed, 1);
  const what = longLine
    ? `Line ${first} is cut at ${LIMITS.resultBytes} bytes; see the rest of it with run.`
    : `Lines ${first} to ${next - 1}.`;
  const note = next === 0 ? what : `${what} Go on with offset ${next}.`;
  return {
    code: "ok",
    text: withNotes(longLine ? text.replace(/\uFFFD$/, "") : text, [note]),
    truncated: passed !== limit,
  };
}
