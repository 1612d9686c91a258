// How paths and states are written in the database.
import type { Delta, State } from "../files/state.ts";

export type DeltaRow = { path: string } & Record<"before" | "after", string | null>;

/** SQLite's text cannot hold the lone surrogates of a name that is not UTF-8. A prefix stays a prefix. */
export function pathToRow(path: string): string {
  return path.replace(/[\\\p{Cs}]/gu, (char) => `\\${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function pathFromRow(text: string): string {
  return text.replace(/\\(\w{4})/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** A condition that holds where `column` is the path `folder`, which is also SQL, or lies under it. */
export function within(column: string, folder: string): string {
  return `(${column} >= ${folder} AND ${column} < ${folder} || '0' AND (${column} = ${folder} OR ${column} > ${folder} || '/'))`;
}

export function deltaToRow({ path, before, after }: Delta): [string, string | null, string | null] {
  return [pathToRow(path), stateToRow(before), stateToRow(after)];
}

export function deltaFromRow({ path, before, after }: DeltaRow): Delta {
  return { path: pathFromRow(path), before: stateFromRow(before), after: stateFromRow(after) };
}

function stateToRow(state: State | undefined): string | null {
  return state ? JSON.stringify({ mode: state.mode, size: state.size, content: state.content }) : null;
}

function stateFromRow(text: string | null): State | undefined {
  return text === null ? undefined : JSON.parse(text);
}
