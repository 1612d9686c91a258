import { messageOf } from "../wire/result.ts";
import { type CommandPattern, parseCommandPattern } from "./command-pattern.ts";
import { type NetPattern, parseNetPattern } from "./net-pattern.ts";
import { type OutsidePattern, parseOutsidePattern } from "./outside/pattern.ts";
import { parsePathPattern } from "./path-pattern.ts";

export type Pattern =
  | { kind: "read" | "write"; path: string }
  | { kind: "run"; command: CommandPattern }
  | { kind: "outside"; outside: OutsidePattern }
  | { kind: "net"; net: NetPattern }
  | { kind: "tool"; name: string };

const TOOL_NAMES = ["read", "list", "search", "write", "edit", "patch", "run", "undo", "access"] as const;

/** Reads `kind(body)`. Whatever could never match is an error, because a dead deny rule is an open door. */
export function parsePattern(text: string): Pattern {
  const [, kind = "", body = ""] = /^\s*(\w+)\((.*)\)\s*$/.exec(text) ?? [];
  try {
    return parseBody(kind, body.trim());
  } catch (error) {
    throw new Error(`${JSON.stringify(text)} is no pattern: ${messageOf(error)}`, { cause: error });
  }
}

/** An exception is written as a whole pattern of its rule's kind, or as just the part in brackets. */
export function parseException(kind: Pattern["kind"], text: string): Pattern {
  return parsePattern(text.startsWith(`${kind}(`) ? text : `${kind}(${text})`);
}

function parseBody(kind: string, body: string): Pattern {
  if (/[^\S ]|\p{Cf}/u.test(body))
    throw new Error("it holds a no-break space or an invisible character; type it again");
  switch (body && kind) {
    case "read":
    case "write":
      if (/^(["']).*\1$/.test(body)) throw new Error("leave out the quotes around the path");
      return { kind: kind === "read" ? "read" : "write", path: parsePathPattern(body) };
    case "run":
      return { kind: "run", command: parseCommandPattern(body) };
    case "outside":
      return { kind: "outside", outside: parseOutsidePattern(body) };
    case "net":
      return { kind: "net", net: parseNetPattern(body) };
    case "tool":
      // A name with a dot belongs to a connector.
      if (/^[\w*-]+\.[\w.*-]+$|^\w*\*\w*$/.test(body) || TOOL_NAMES.some((name) => name === body)) {
        return { kind: "tool", name: body };
      }
      throw new Error(`the tools that rules govern are ${TOOL_NAMES.join(", ")}`);
    default:
      throw new Error(
        "write read(PATH), write(PATH), run(COMMAND), outside(COMMAND), net(DOMAIN) or tool(NAME), in lower case",
      );
  }
}
