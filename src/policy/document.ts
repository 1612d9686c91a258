import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { Failure, messageOf } from "../wire/result.ts";
import { type Policy, policySchema } from "./schema.ts";

export function parsePolicy(file: string, text: string): Policy {
  return parseSettings(policySchema, file, text);
}

/** Any fault is an error that gives its line; nothing is skipped. */
export function parseSettings<T>(schema: z.ZodType<T>, file: string, text: string): T {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const broken = (offset: number, cause: string): Failure =>
    new Failure("unavailable", `${file}, line ${lineCounter.linePos(offset).line || 1}: ${cause}`);

  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw broken(fault.pos[0], fault.message);
  let data: unknown;
  try {
    data = document.toJS();
  } catch (error) {
    throw broken(0, messageOf(error));
  }
  const parsed = schema.safeParse(data ?? {});
  if (parsed.success) return parsed.data;
  const issue =
    parsed.error.issues.find((each) => each.code === "unrecognized_keys") ?? parsed.error.issues[0];
  throw issue ? broken(offsetOf(document, issue), causeOf(issue)) : parsed.error;
}

function causeOf(issue: z.core.$ZodIssue): string {
  const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? "") : issue.message;
  const key = issue.path.findLast((each) => typeof each === "string");
  return key === undefined ? message : `${key}: ${message}`;
}

function offsetOf(document: Document, issue: z.core.$ZodIssue): number {
  const path = issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0]] : issue.path;
  for (let length = path.length; length > 0; length--) {
    const parent = document.getIn(path.slice(0, length - 1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && key.value === path[length - 1])?.key
      : document.getIn(path.slice(0, length), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return 0;
}
