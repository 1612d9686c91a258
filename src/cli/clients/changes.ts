// Makes settings in one config file and takes them back, in memory. Several connections may share a file.
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Failure } from "../../wire/result.ts";
import type { Setting } from "./client.ts";
import { dataOf, edited, isBlank } from "./config.ts";
import { missingFolders, readText } from "./files.ts";
import { isTable, valueAt } from "./format.ts";
import type { Edit, History } from "./record.ts";

export interface Draft extends Omit<History, "digest"> {
  file: string;
  onDisk: string | null;
  text: string | null;
  /** Whether `edits` are all that sets `text` apart from `original`. */
  untouched: boolean;
}

/** The file as it would be without what `owner` put there. */
export function draftWithout(owner: string, file: string, history: History | undefined): Draft {
  const onDisk = readText(file);
  if (!history || onDisk === null) {
    const madeFolders = history?.madeFolders ?? missingFolders(file);
    return { file, onDisk, text: onDisk, original: onDisk, untouched: true, madeFolders, edits: [] };
  }
  const { original, madeFolders } = history;
  const untouched = history.digest === hash("sha256", onDisk);
  const edits = history.edits.filter((edit) => edit.owner !== owner);
  const draft = { file, onDisk, text: onDisk, original, untouched, madeFolders, edits };
  if (edits.length === 0 && untouched) return { ...draft, text: original };

  for (const edit of history.edits.toReversed()) if (edit.owner === owner) takeBack(draft, edit);
  if (edits.length > 0) return draft;
  const text = original === null && isBlank(file, draft.text) ? null : draft.text;
  return { ...draft, text, original: text, untouched: true };
}

export function make(draft: Draft, owner: string, setting: Setting): void {
  const { at } = setting;
  const data = dataOf(draft.file, draft.text);
  const previous = valueAt(data, at);
  if ("value" in setting) {
    if (isDeepStrictEqual(previous, setting.value)) return;
    refuseIfTaken(draft, at);
    draft.edits.push({ owner, kind: "key", at, value: setting.value, previous });
    return set(draft, at, setting.value);
  }
  if (previous === undefined) {
    // An edit of its own, so that a list that gets no items is taken back too.
    draft.edits.push({ owner, kind: "item", at });
    set(draft, at, setting.items);
  }
  const list = listAt(data, at);
  for (const [index, item] of absent(setting.items, list).entries()) {
    draft.edits.push({ owner, kind: "item", at, value: item });
    if (previous !== undefined) set(draft, [...at, list.length + index], item);
  }
}

export function holds(data: unknown, setting: Setting): boolean {
  return "value" in setting
    ? isDeepStrictEqual(valueAt(data, setting.at), setting.value)
    : absent(setting.items, listAt(data, setting.at)).length === 0;
}

export function historyOf({ original, untouched, text, madeFolders, edits }: Draft): History {
  return { original, digest: untouched && text !== null ? hash("sha256", text) : null, madeFolders, edits };
}

function takeBack(draft: Draft, { kind, at, value, previous }: Edit): void {
  const data = dataOf(draft.file, draft.text);
  const now = valueAt(data, at);
  if (kind === "item") {
    const index = listAt(data, at).findLastIndex((item) => isDeepStrictEqual(item, value));
    if (index >= 0) set(draft, [...at, index], undefined);
  } else if (isDeepStrictEqual(now, value) || (isTable(value) && now !== undefined)) {
    // A value that the user has changed since is theirs, but a table of ours stays ours.
    set(draft, at, previous);
  }
  removeEmptied(draft, at);
}

/** Removes the lists and tables along `at` that only existed to hold a setting. */
function removeEmptied(draft: Draft, at: string[]): void {
  if (at.length === 0) return;
  const now = valueAt(dataOf(draft.file, draft.text), at);
  const empty = isDeepStrictEqual(now, {}) || isDeepStrictEqual(now, []);
  if (now !== undefined && !empty) return;
  if (empty && valueAt(dataOf(draft.file, draft.original), at) === undefined) set(draft, at, undefined);
  removeEmptied(draft, at.slice(0, -1));
}

function refuseIfTaken(draft: Draft, at: string[]): void {
  const other = draft.edits.find((edit) => isDeepStrictEqual(edit.at, at));
  if (!other) return;
  throw new Failure(
    "conflict",
    `${at.join(".")} in ${draft.file} belongs to the connection of ${other.owner}.\nDisconnect that one first.`,
  );
}

function set(draft: Draft, at: (string | number)[], value: unknown): void {
  draft.text = edited(draft.file, draft.text, at, value);
}

function listAt(data: unknown, at: string[]): unknown[] {
  const value = valueAt(data, at);
  return Array.isArray(value) ? value : [];
}

function absent(items: unknown[], list: unknown[]): unknown[] {
  return items.filter((item) => !list.some((other) => isDeepStrictEqual(item, other)));
}
