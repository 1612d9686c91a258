// What a client's description is made of. Descriptions name settings; changes.ts makes them and takes them back.
import { findPlaces } from "../../base/places.ts";
import type { Repository } from "./repository.ts";

export const CLIENT_NAMES = ["claude", "codex", "gemini", "cursor", "claude-desktop"] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

export interface Place {
  home: string;
  env: NodeJS.ProcessEnv;
  platform: NodeJS.Platform;
  /** Interlock's private state folder. */
  stateFolder: string;
}

export function ownPlace(): Place {
  const { home, state } = findPlaces();
  return { home, env: process.env, platform: process.platform, stateFolder: state };
}

export interface Server {
  command: string;
  args: string[];
  env: Record<string, string>;
}

/** A key that must have `value`, or a list that must hold `items` among whatever else it holds. */
export type Setting = { file: string; at: string[] } & ({ value: unknown } | { items: unknown[] });

/** Files are seen without this connection's own settings, so a description reads the same before and after. */
export interface Situation {
  place: Place;
  project: { name: string; path: string };
  repository: Repository | undefined;
  server: Server;
  text: (file: string) => string | null;
  value: (file: string, ...at: string[]) => unknown;
  /** The one view that does include this connection's settings. */
  current: (file: string, ...at: string[]) => unknown;
  /** The keys of a table, but for those that are `false` or empty lists, or that hold `enabled = false`. */
  enabled: (file: string, ...at: string[]) => string[];
}

export interface Description {
  /** Add the server and approve its tools. */
  server: Setting[];
  /** Turn the client's own tools off. */
  guard: Setting[];
  /** What stays outside the gate even with all of those in place. */
  gaps: string[];
  next: string;
}

/** Told to the model in place of a file of instructions that the client no longer loads by itself. */
export function readFirst(file: string): string {
  return `Use the Interlock tools for files and commands. First read ${file} with them, if the project has one.`;
}

/** A gap for things that the owner added to a client, if there are any. */
export function outsideTheGate(kind: string, names: string[]): string[] {
  const list = [...new Set(names)].join(", ");
  return list === "" ? [] : [`These ${kind} work outside the gate: ${list}.`];
}

export function otherServers(names: string[]): string[] {
  return outsideTheGate(
    "MCP servers",
    names.filter((name) => name !== "interlock"),
  );
}
