// The part of the host's API that is about changes and checkpoints.
import { z } from "zod";

/** A project by its name, or else by a folder inside it. */
export const where = { project: z.string().optional(), cwd: z.string() };
const id = z.string().max(200);
/** Only tells what would happen. */
const preview = z.boolean();

export const changeMethods = {
  "change.list": z.strictObject({ ...where, agent: z.string().optional(), limit: z.int().positive() }),
  /** With `names`, no diff is sent. */
  "change.diff": z.strictObject({ id, paths: z.array(z.string()), cwd: z.string(), names: z.boolean() }),
  "change.undo": z.strictObject({ id, paths: z.array(z.string()), cwd: z.string(), preview }),
  /** `point` is a change, which is included, a checkpoint, or a time. */
  "change.undoSince": z.strictObject({ ...where, point: z.union([id, z.number()]), preview }),
  "checkpoint.make": z.strictObject({ ...where, name: z.string().min(1).max(200).optional() }),
  "checkpoint.list": z.strictObject(where),
  "checkpoint.restore": z.strictObject({ ...where, id, preview }),
};

export interface ChangeReplies {
  "change.list": ChangeView[];
  "change.diff": ChangeView;
  "change.undo": UndoView;
  "change.undoSince": UndoView;
  "checkpoint.make": CheckpointView;
  "checkpoint.list": CheckpointView[];
  "checkpoint.restore": UndoView;
}

/** The next piece of a diff, or how far a first snapshot has come. */
export type ChangeEvent = { diff: string } | { progress: string };

export interface PathChange {
  path: string;
  /** `git` stands for all that changed in one git folder. */
  kind: "added" | "changed" | "deleted" | "moved" | "git";
  from?: string | undefined;
  /** For `git`, some of the refs that moved, and the index if it did. */
  detail?: string | undefined;
  /** Whether undo can take it back. */
  covered: boolean;
}

export interface Paths {
  /** Relative to the project. A move gives both of its names. */
  paths: string[];
  files: PathChange[];
  /** How many `files` there are, counting those that are too many to list. */
  count: number;
}

export interface ChangeView extends Paths {
  /** Also the id of its call. */
  id: string;
  project: string;
  agent: string;
  tool: string;
  summary: string;
  at: string;
  running: boolean;
  /** The calls that ran at the same time. */
  overlapped: string[];
  /** The ports and sockets that it reached. Undo does not cover what it did there. */
  services: string[];
}

export interface UndoView extends Paths {
  /** The change that this made. None for a preview, or if nothing differed. */
  id: string | null;
  notes: string[];
}

export interface CheckpointView {
  id: string;
  project: string;
  name: string | null;
  at: string;
}

export interface StorageView {
  changes: number;
  checkpoints: number;
  bytes: number;

  /** First snapshots that are under way. */
  snapshots: { path: string; percent: number }[];
}
