// Connects clients to projects, disconnects them, and says how well each is guarded now.
import { hash } from "node:crypto";
import { relative, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Failure, tried } from "../../wire/result.ts";
import { type Draft, draftWithout, historyOf, holds, make } from "./changes.ts";
import { claudeDesktop } from "./claude-desktop.ts";
import { claude } from "./claude.ts";
import type { ClientName, Description, Place, Server, Setting, Situation } from "./client.ts";
import { codex } from "./codex.ts";
import { dataOf } from "./config.ts";
import { cursor } from "./cursor.ts";
import { readText, removeIfEmpty, type Write, writeAll } from "./files.ts";
import { isTable, valueAt } from "./format.ts";
import { gemini } from "./gemini.ts";
import { type ConnectionRecord, type Entry, locked, readRecord, recordWrite } from "./record.ts";
import { ignoring, repositoryOf } from "./repository.ts";

export { CLIENT_NAMES, type ClientName, type Place, type Server } from "./client.ts";

export interface Connection {
  client: ClientName;
  project: string;
  files: string[];
  guarded: boolean;
  /** What is not guarded, in plain sentences. */
  gaps: string[];
  /** What the user must do for the settings to take effect. */
  next?: string | undefined;
  /** The program and script that the client starts. */
  starts: string[];
}

const CLIENTS: Record<ClientName, (situation: Situation) => Description> = {
  claude,
  codex,
  gemini,
  cursor,
  "claude-desktop": claudeDesktop,
};

/** Config files as they would be without one connection. Each is read when it is first asked for. */
interface Drafts {
  owner: string;
  opened: Map<string, Draft>;
  open: (file: string) => Draft;
}

export function connect(
  place: Place,
  client: ClientName,
  project: { name: string; path: string },
  server: Server,
  { keepTools }: { keepTools: boolean },
): Connection {
  return locked(place, () => {
    const entry = { client, project: { name: project.name, path: project.path }, server, keepTools };
    const record = readRecord(place);
    const drafts = draftsWithout(record, entry);
    const { description, ignore } = describe(place, entry, drafts);
    const settings = [...description.server, ...(keepTools ? [] : description.guard)];
    for (const setting of [...settings, ...ignore(settings)])
      make(drafts.open(setting.file), drafts.owner, setting);
    for (const draft of drafts.opened.values()) {
      // Connecting again must not reorder a file in which the settings are already right.
      const same = draft.edits.length > 0 && draft.onDisk !== null && sameData(draft);
      if (same) draft.text = draft.onDisk;
    }
    const updated = updatedRecord(record, drafts, [entry]);
    // The record goes first here and last in `disconnect`, so that a crash leaves no setting unrecorded.
    writeAll([recordWrite(place, updated), ...writesOf(drafts)], project.path);
    return inspect(place, updated, entry);
  });
}

/** Connects to a new worktree every client that is connected to its project and goes by its folder. */
export function connectWorktree(
  place: Place,
  { id, project, path }: { id: string; project: string; path: string },
): Connection[] {
  return readRecord(place)
    .connections.filter((entry) => entry.project.name === project && entry.client !== "claude-desktop")
    .map(({ client, server, keepTools }) => {
      const args = server.args.with(server.args.indexOf("--project") + 1, id);
      return connect(place, client, { name: id, path }, { ...server, args }, { keepTools });
    });
}

/** The files that nobody has changed since a connection wrote them. */
export function untouchedFiles(place: Place): string[] {
  return Object.entries(readRecord(place).files)
    .filter(([file, { digest }]) => digest === hash("sha256", tried(() => readText(file)) ?? ""))
    .map(([file]) => file);
}

/** Returns the files that were put back. */
export function disconnect(place: Place, client: ClientName, projectName: string): string[] {
  return locked(place, () => {
    const record = readRecord(place);
    const entry = record.connections.find((it) => it.client === client && it.project.name === projectName);
    if (!entry) {
      throw new Failure(
        "not_found",
        `${client} is not connected to ${projectName}.\nRun \`interlock status\` to see what is connected.`,
      );
    }
    const drafts = draftsWithout(record, entry);
    const writes = writesOf(drafts);
    writeAll([...writes, recordWrite(place, updatedRecord(record, drafts, []))], entry.project.path);
    removeIfEmpty([...drafts.opened.values()].flatMap((draft) => draft.madeFolders));
    return writes.map((write) => write.file);
  });
}

/** Newest first. The record only says where to look: what is reported is read from the clients' files. */
export function connections(place: Place): Connection[] {
  const record = readRecord(place);
  return record.connections.map((entry) => inspect(place, record, entry));
}

function inspect(place: Place, record: ConnectionRecord, entry: Entry): Connection {
  const starts = [entry.server.command, ...entry.server.args.slice(0, 1)];
  const found = { client: entry.client, project: entry.project.name, files: filesOf(record, entry), starts };
  try {
    const drafts = draftsWithout(record, entry);
    const { server, guard, next, ...description } = describe(place, entry, drafts).description;
    const lacking = (settings: Setting[]): Setting[] =>
      settings.filter((setting) => !holds(dataOf(setting.file, drafts.open(setting.file).onDisk), setting));
    const lost = lacking(entry.keepTools ? server : [...server, ...guard]);
    const kept = entry.keepTools && lacking(guard).length > 0;
    const gaps = [
      ...[...Map.groupBy(lost, (setting) => setting.file)].map(
        ([file, settings]) =>
          `${file} has lost what Interlock needs in ${[...new Set(settings.map(({ at }) => at.join(".")))].join(", ")}.`,
      ),
      ...(kept
        ? ["Its own shell and file tools are on, so an agent can go round the gate and approve itself."]
        : []),
      ...description.gaps,
    ];
    const again = `Run \`interlock connect ${entry.client} --project ${entry.project.name}\` again.`;
    return { ...found, guarded: gaps.length === 0, gaps, next: lost.length > 0 ? again : next };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { ...found, guarded: false, gaps: error.message.split("\n").slice(0, 1), next: "Mend that file." };
  }
}

function describe(
  place: Place,
  { client, project, server }: Entry,
  { open }: Drafts,
): { description: Description; ignore: (settings: Setting[]) => Setting[] } {
  const repository = repositoryOf(place, project.path);
  const text = (file: string): string | null => open(file).text;
  const value = (file: string, ...at: string[]): unknown => valueAt(dataOf(file, text(file)), at);
  const current = (file: string, ...at: string[]): unknown => valueAt(dataOf(file, open(file).onDisk), at);
  const enabled = (file: string, ...at: string[]): string[] => {
    const table = value(file, ...at);
    return Object.entries(isTable(table) ? table : {})
      .filter(
        ([, item]) => item !== false && !isDeepStrictEqual(item, []) && valueAt(item, ["enabled"]) !== false,
      )
      .map(([key]) => key);
  };
  const ignore = (settings: Setting[]): Setting[] => {
    const made = [...new Set(settings.map(({ file }) => file))]
      .filter((file) => file.startsWith(project.path + sep) && text(file) === null)
      .map((file) => relative(project.path, file));
    return repository && made.length > 0 ? [ignoring(repository, made)] : [];
  };
  return {
    description: CLIENTS[client]({ place, project, repository, server, text, value, current, enabled }),
    ignore,
  };
}

function draftsWithout(record: ConnectionRecord, entry: Entry): Drafts {
  const owner = ownerOf(entry);
  const opened = new Map<string, Draft>();
  const open = (file: string): Draft => {
    const draft = opened.get(file) ?? draftWithout(owner, file, record.files[file]);
    opened.set(file, draft);
    return draft;
  };
  filesOf(record, entry).forEach(open);
  return { owner, opened, open };
}

function updatedRecord(
  record: ConnectionRecord,
  { owner, opened }: Drafts,
  added: Entry[],
): ConnectionRecord {
  const changed = [...opened].map(([file, draft]) => [file, historyOf(draft)] as const);
  const files = Object.entries({ ...record.files, ...Object.fromEntries(changed) });
  return {
    version: 1,
    connections: [...added, ...record.connections.filter((entry) => ownerOf(entry) !== owner)],
    files: Object.fromEntries(files.filter(([, history]) => history.edits.length > 0)),
  };
}

function writesOf({ opened }: Drafts): Write[] {
  return [...opened.values()]
    .filter(({ onDisk, text }) => onDisk !== text)
    .map(({ file, onDisk, text }) => ({ file, before: onDisk, after: text }));
}

function sameData({ file, text, onDisk }: Draft): boolean {
  return isDeepStrictEqual(dataOf(file, text), dataOf(file, onDisk));
}

function filesOf(record: ConnectionRecord, entry: Entry): string[] {
  return Object.entries(record.files)
    .filter(([, history]) => history.edits.some((edit) => edit.owner === ownerOf(entry)))
    .map(([file]) => file);
}

function ownerOf({ client, project }: Entry): string {
  return `${client} to ${project.name}`;
}
