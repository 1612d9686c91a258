// The host's API. Its clients import only the types from here.
import { z } from "zod";
import { accessMethods, type AccessReplies, shell } from "./access.ts";
import { type ChangeEvent, changeMethods, type ChangeReplies, type StorageView, where } from "./changes.ts";
import { type COMMAND_EVENTS, type EFFECTS, GRANTS } from "./names.ts";
import type { Result } from "./result.ts";
import { name, ruleMethods, type RuleReplies, type RuleView, span, type Stance } from "./rules.ts";

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "a variable's name is letters, digits and _");
export const grant = z.enum(GRANTS);
const logLevel = z.enum(["warn", "info", "debug"]);
const port = z.int().min(1).max(65_535, "a port is at most 65535");

export type Grant = z.infer<typeof grant>;
export type Effect = (typeof EFFECTS)[number];

/** A worktree by NAME or PROJECT/NAME, or else by a folder inside it. */
const worktree = {
  ...where,
  name: z.string().optional(),
  /** Files in it that hold only what `connect` wrote. They are neither merged nor missed. */
  clientFiles: z.array(z.string()).optional(),
};

const auditQuery = z.strictObject({
  project: z.string().optional(),
  agent: z.string().optional(),
  /** Names of events, or verdicts. */
  events: z.array(z.string()).optional(),
  call: z.string().optional(),
  since: z.number().optional(),
  limit: z.int().min(0),
});

/** As in SSH_AUTH_SOCK. */
const sshAgent = z.string().optional();

/** The first line on a connection. It says which door the rest goes through. */
export const hello = z.discriminatedUnion("door", [
  z.strictObject({ door: z.literal("api"), sshAgent }),
  z.strictObject({
    door: z.literal("mcp"),
    sshAgent,
    ...where,
    agent: name,
    waitSeconds: z.number().min(0).max(86_400),
  }),
]);
export type Hello = z.infer<typeof hello>;

/** The host's first line on the MCP door: the project that it is bound to, or why there is none. */
export interface Welcome {
  project?: string;
  error?: string;
}

export const methods = {
  status: z.strictObject({}),
  stop: z.strictObject({}),
  doctor: z.strictObject({ fix: z.boolean() }),
  "log.level": z.strictObject({ level: logLevel }),
  "project.add": z.strictObject({
    path: z.string(),
    name: name.optional(),
    grants: z.array(grant).optional(),
    searchPath: z.string(),
    shell: shell.optional(),
    proxy: z.strictObject({
      http: z.string().optional(),
      https: z.string().optional(),
      except: z.string().optional(),
    }),
  }),
  "project.list": z.strictObject({}),
  "project.find": z.strictObject(where),
  "project.remove": z.strictObject({ project: z.string() }),
  "project.grant": z.strictObject({ project: z.string(), grants: z.array(grant), held: z.boolean() }),
  "project.env": z.strictObject({
    ...where,
    set: z.record(variableName, z.string()),
    unset: z.array(z.string()),
  }),
  "worktree.new": z.strictObject({
    ...where,
    name,
    from: z.string().optional(),
    setUp: z.boolean().optional(),
  }),
  "worktree.list": z.strictObject({ project: z.string().optional() }),
  "worktree.merge": z.strictObject({
    ...worktree,
    into: z.string().optional(),
    message: z
      .string()
      .regex(/^[^\0]+$/, "a message is text")
      .optional(),
  }),
  "worktree.remove": z.strictObject({ ...worktree, discard: z.boolean() }),
  "worktree.files": z.strictObject({
    ...where,
    add: z.array(z.string()),
    remove: z.array(z.string()),
  }),
  /** With no command it only tells the one that is set. An empty one clears it. */
  "worktree.setup": z.strictObject({ ...where, command: z.string().optional() }),
  ...accessMethods,
  ...ruleMethods,
  exec: z.strictObject({
    ...where,
    command: z.string(),
    outside: z.boolean().optional(),
    timeoutMs: z.int().positive().optional(),
  }),
  "exec.cancel": z.strictObject({}),
  "command.stop": z.strictObject({ id: z.string() }),
  "port.open": z.strictObject({ ...where, port, hostPort: port }),
  "port.close": z.strictObject({ hostPort: port }),
  "request.list": z.strictObject({}),
  "request.watch": z.strictObject({}),
  "request.approve": z.strictObject({
    id: z.string(),
    /** Also saves rules: those that were offered, unless these are given. */
    always: z
      .strictObject({
        rules: z.array(z.string()).optional(),
        lasts: z.union([span, z.literal("session")]).optional(),
      })
      .optional(),
  }),
  "request.deny": z.strictObject({ id: z.string(), note: z.string().max(2000).optional() }),
  ...changeMethods,
  "audit.list": auditQuery,
  "audit.follow": auditQuery,
  "audit.verify": z.strictObject({}),
};

export type Method = keyof typeof methods;
export type Params<M extends Method> = z.infer<(typeof methods)[M]>;

export interface Replies extends AccessReplies, ChangeReplies, RuleReplies {
  status: Status;
  stop: { pid: number };
  doctor: Diagnosis[];
  "log.level": null;
  "project.add": ProjectView & Warned;
  "project.list": ProjectView[];
  "project.find": ProjectView;
  "project.remove": ProjectView & Warned;
  "project.grant": ProjectView;
  "project.env": ProjectView;
  /** `setup` is how the project's set-up command ended, if it has one. */
  "worktree.new": WorktreeView & Warned & { setup?: Result | undefined };
  "worktree.setup": { command: string | null };
  "worktree.list": WorktreeView[];
  /** `paths` are the files that the merge changed. */
  "worktree.merge": WorktreeView & Warned & { into: string; commit: string; paths: string[] };
  /** `kept` is where discarded work can still be found. */
  "worktree.remove": WorktreeView & Warned & { kept: { branch: string | null; folder: string | null } };
  "worktree.files": string[];
  exec: Result;
  "exec.cancel": null;
  "command.stop": null;
  "port.open": PortView;
  "port.close": PortView;
  "request.list": RequestView[];
  "request.watch": null;
  "request.approve": RequestView & Warned & { saved: RuleView[] };
  "request.deny": RequestView;
  "audit.list": AuditEntry[];
  "audit.follow": null;
  "audit.verify": AuditReport;
}

/** What a method sends before its reply. */
export interface Events
  extends Record<Exclude<Method, keyof ChangeReplies>, unknown>, Record<keyof ChangeReplies, ChangeEvent> {
  exec:
    | { stream: "stdout" | "stderr"; base64: string }
    | { asked: RequestView }
    | { notes: string[] }
    | { progress: string };
  "worktree.new": Events["exec"];
  /** The open requests first, then each one that opens or changes. */
  "request.watch": RequestView[];
  /** Oldest first. */
  "audit.follow": AuditEntry[];
}

export interface Warned {
  warnings: string[];
}

export interface Status {
  pid: number;
  version: string;
  startedAt: string;
  socket: string;
  policyFile: string;
  logFile: string;
  /** Why every call is refused, if it is. */
  policyError: string | null;
  sandbox: string | null;
  projects: ProjectView[];
  requests: number;
  commands: { id: string; project: string; agent: string; command: string; background: boolean }[];
  ports: PortView[];
  undo: StorageView;
}

export interface Diagnosis {
  id: string;
  ok: boolean;
  detail: string;
  mend?: string;
  /** It works, but lets agents do more than the owner may think. */
  risky?: boolean;
}

export interface ProjectView {
  id: string;
  name: string;
  path: string;
  grants: Grant[];
  /** Only the names: the values may be secrets. */
  env: string[];
  /** Whether its repository has a profile that the owner has not accepted. */
  newProfile: boolean;
}

export interface WorktreeView {
  /** PROJECT/NAME. */
  id: string;
  name: string;
  project: string;
  path: string;
  branch: string;
  /** The branch that it is merged into. */
  base: string;
  createdAt: string;
  /** Whether its folder is gone. */
  missing: boolean;
}

export interface PortView {
  project: string;
  port: number;
  hostPort: number;
}

/** What the owner is asked. */
export interface Question {
  /** One line: the command, the paths or the destination. */
  summary: string;
  command?: string | undefined;
  cwd: string;
  diff?: string | undefined;
  /** Why policy asks. */
  reasons: string[];
  /** Why the agent says that it wants to. */
  reason?: string | undefined;
  /** For a command that would run outside the sandbox: its executables, and the settings that it was judged under. */
  outside?: (Stance & { programs: string[] }) | undefined;
  /** The patterns that "always" would allow, and the files that it would take as they are. */
  always?: { rules: string[]; files: string[] } | undefined;
}

export interface RequestView extends Question {
  id: string;
  project: string;
  agent: string;
  tool: string;
  state: "asked" | "approved" | "started" | "finished";
  askedAt: string;
  expiresAt: string;
  answer: "approved" | "denied" | "expired" | "withdrawn" | null;
  outcome: Pick<Result, "code" | "exitCode"> | null;
}

export interface AuditFact {
  event:
    | "verdict"
    | "answer"
    | "outcome"
    | "policy"
    | "port"
    | "anchor-lost"
    | (typeof COMMAND_EVENTS)[number];
  project?: string | undefined;
  agent?: string;
  /** The id that ties a call's verdict, answer and outcome together. */
  call?: string;
  tool?: string;
  summary?: string | undefined;
  /** With a command's verdict: where it starts, and whether it was judged as one that leaves the sandbox. */
  cwd?: string | undefined;
  outside?: boolean | undefined;
  /** With a verdict: the paths and other causes that it rests on, if they are few. */
  steps?:
    | ({ kind: "read" | "write"; path: string } | { kind: "doubt"; subject: string; cause: string })[]
    | undefined;
  verdict?: Effect;
  rule?: string | null;
  reason?: string | undefined;
  answer?: RequestView["answer"];
  code?: Result["code"];
  exitCode?: number | undefined;
}

export interface AuditEntry extends AuditFact {
  id: number;
  at: string;
}

export interface AuditReport {
  ok: boolean;
  entries: number;
  head: string;
  problems: string[];
}
