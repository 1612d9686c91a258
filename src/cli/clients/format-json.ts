// jsonc-parser's own `modify` reformats neighbouring lines and drops neighbouring comments,
// so edits are spliced in at the offsets that its parser gives.
import { findNodeAtLocation, getNodeValue, type Node, type ParseError, parseTree } from "jsonc-parser";
import { type Format, lineEndOf, type Path, withValue } from "./format.ts";

export const json: Format = {
  empty: "{}\n",
  parse(text) {
    const errors: ParseError[] = [];
    const tree = parseTree(text, errors, { allowTrailingComma: true });
    if (tree?.type === "object" && errors.length === 0) return { data: getNodeValue(tree) };
    return { brokenLine: text.slice(0, errors[0]?.offset ?? 0).split("\n").length };
  },
  put(text, at, value) {
    const old = find(text, at);
    if (old) return splice(text, old.offset, endOf(old), print(text, value, indentAt(text, old.offset)));
    const parent = find(text, at.slice(0, -1));
    if (!parent) return json.put(text, at.slice(0, -1), withValue({}, at.slice(-1), value));
    return append(text, parent, parent.type === "array" ? "" : `${JSON.stringify(at.at(-1))}: `, value);
  },
  drop(text, at) {
    const value = find(text, at);
    const node = value?.parent?.type === "property" ? value.parent : value;
    return node?.parent ? remove(text, node.parent, node) : text;
  },
};

function append(text: string, parent: Node, label: string, value: unknown): string {
  const last = parent.children?.at(-1);
  const close = endOf(parent) - 1;
  const end = text.slice(0, close).trimEnd().length;
  const outer = indentAt(text, parent.offset);
  const indent = outer + indentUnit(text);
  const model = last ? parent : parent.parent?.parent;
  const inline = model !== undefined && !text.slice(model.offset, endOf(model)).includes("\n");
  const item = inline
    ? `${last ? " " : ""}${label}${JSON.stringify(value)}`
    : lineEndOf(text) + indent + label + print(text, value, indent);
  if (!last) return splice(text, end, close, inline ? item : item + lineEndOf(text) + outer);
  if (commaAfter(text, last) !== undefined) return splice(text, end, end, `${item},`);
  return splice(splice(text, end, end, item), endOf(last), endOf(last), ",");
}

function remove(text: string, parent: Node, node: Node): string {
  const siblings = parent.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const ownComma = commaAfter(text, node);
  const comma = ownComma ?? (previous && commaAfter(text, previous));
  let rest = ownComma === undefined ? text : splice(text, ownComma, ownComma + 1, "");
  // The line break before the node stays if something follows it, or that would end up inside a comment.
  const space = text.slice(0, node.offset).trimEnd().length;
  const keepsBreak =
    text.slice(space, node.offset).includes("\n") && !/^[ \t]*\r?\n/.test(rest.slice(endOf(node)));
  rest = splice(rest, keepsBreak ? node.offset : space, endOf(node), "");
  if (comma !== undefined && ownComma === undefined) rest = splice(rest, comma, comma + 1, "");
  const inside = parent.offset + 1;
  return rest.slice(0, inside) + rest.slice(inside).replace(/^\s+(?=[\]}])/, "");
}

function find(text: string, at: Path): Node | undefined {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  return tree && findNodeAtLocation(tree, at);
}

function commaAfter(text: string, node: Node): number | undefined {
  const skipped = /^(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/.exec(text.slice(endOf(node)))?.[0] ?? "";
  const offset = endOf(node) + skipped.length;
  return text[offset] === "," ? offset : undefined;
}

function print(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnit(text)).replaceAll("\n", lineEndOf(text) + indent);
}

function indentUnit(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function splice(text: string, start: number, end: number, insert: string): string {
  return text.slice(0, start) + insert + text.slice(end);
}
