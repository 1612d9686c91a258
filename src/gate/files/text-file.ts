import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { textOf } from "../text/encoding.ts";
import { readWhole } from "./open.ts";
import { statOf } from "./resolve.ts";

/** One of a project's files of settings. Nothing, if it is absent, behind a link, too large or not text. */
export function readTextFile(
  path: string,
  mostBytes: number = LIMITS.settingsBytes,
): { bytes: Buffer; text: string } | undefined {
  const bytes =
    (statOf(path)?.size ?? Infinity) <= mostBytes ? tried(() => readWhole(path, path))?.bytes : undefined;
  const text = bytes && textOf(bytes)?.replace(/\r\n?/g, "\n");
  return bytes && text !== undefined ? { bytes, text } : undefined;
}
