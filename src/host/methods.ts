import { once } from "node:events";
import { LIMITS } from "../base/limits.ts";
import { approve, deny } from "../gate/answers.ts";
import { call } from "../gate/call.ts";
import { checkpointsOf, viewCheckpoint } from "../gate/changes/checkpoints.ts";
import { listChanges, projectAt, showDiff } from "../gate/changes/review.ts";
import { makeCheckpoint, restore, undoChange, undoSince } from "../gate/changes/take-back.ts";
import { check } from "../gate/check.ts";
import { diagnose } from "../gate/doctor.ts";
import { chooseEnvFiles } from "../gate/env-files/list.ts";
import { isWithin } from "../policy/path-pattern.ts";
import { realPath } from "../gate/files/resolve.ts";
import type { Audience, Gate } from "../gate/gate.ts";
import {
  addProject,
  listProjects,
  removeProject,
  setGrants,
  setVariables,
  viewProject,
} from "../gate/policy/projects.ts";
import { merge } from "../gate/policy/merge.ts";
import { replay } from "../gate/policy/replay.ts";
import { addRule } from "../gate/policy/add-rule.ts";
import { listRules, removeRule } from "../gate/policy/rules.ts";
import { setStance } from "../gate/policy/stances.ts";
import { suggest } from "../gate/policy/suggest.ts";
import { projectIn } from "../gate/projects.ts";
import { addRegistry, listRegistries, removeRegistry } from "../gate/registries/list.ts";
import { openRequests, viewRequest } from "../gate/requests.ts";
import { createWorktree } from "../gate/worktrees/create.ts";
import { setWorktreeFiles, setWorktreeSetup } from "../gate/worktrees/files.ts";
import { mergeWorktree } from "../gate/worktrees/merge.ts";
import { listWorktrees } from "../gate/worktrees/record.ts";
import { removeWorktree } from "../gate/worktrees/remove.ts";
import { projectOf } from "../wire/names.ts";
import type { AuditEntry, Events, Method, Params, Replies, RequestView } from "../wire/api.ts";
import { Failure, type Result } from "../wire/result.ts";
import { diagnoseNotifications } from "./notify.ts";
import { statusOf } from "./status.ts";

export interface Host {
  gate: Gate;
  startedAt: string;
  stop(): void;
  /** Answers that are being worked on. A stopping host waits for them. */
  owed: Set<Promise<unknown>>;
}

/** What takes a connection's lines after the first. */
export interface Door {
  receive(line: string): void;
  close(): void;
}

export interface Exchange<M extends Method> {
  host: Host;
  gate: Gate;
  gone: AbortSignal;
  /** Cancels this connection's `exec`. */
  cancelled: AbortController;
  /** Returns a promise while the client is behind with its reading. */
  emit: (event: Events[M]) => Promise<void> | undefined;
}

type Handlers = {
  [M in Method]: (params: Params<M>, exchange: Exchange<M>) => Replies[M] | Promise<Replies[M]>;
};

/** The name under which `interlock exec` is judged. */
const EXEC_AGENT = "exec";

const proposals = (): Promise<typeof import("../gate/proposal/proposal.ts")> =>
  import("../gate/proposal/proposal.ts");

export const HANDLERS: Handlers = {
  status: (_, { host }) => statusOf(host.gate, host.startedAt),
  stop(_, { host }) {
    host.stop();
    return { pid: process.pid };
  },
  doctor: async ({ fix }, { gate }) => [...(await diagnose(gate, fix)), diagnoseNotifications()],
  "log.level"({ level }, { gate }) {
    gate.log.level = level;
    return null;
  },

  "project.add": (params, { gate }) => addProject(gate, params),
  "project.list": (_, { gate }) => listProjects(gate.policy.current()),
  "project.find": (where, { gate }) => viewProject(gate.policy.current(), gate.projects.find(where)),
  "project.remove": ({ project }, { gate }) => removeProject(gate, project),
  "project.grant": (params, { gate }) => setGrants(gate, params),
  "project.env": (params, { gate }) =>
    setVariables(gate, projectOf(gate.projects.find(params)), params.set, params.unset),
  "project.propose": async (params, { gate }) => (await proposals()).propose(gate, params),
  "project.accept": async (params, { gate }) => (await proposals()).accept(gate, params),
  "project.profile": async (where, { gate }) =>
    (await import("../gate/proposal/profile.ts")).profileOf(
      projectIn(gate.policy.current(), projectOf(gate.projects.find(where))),
    ),
  "project.envFiles": (params, { gate }) => chooseEnvFiles(gate, params),
  "registry.add": (params, { gate }) => addRegistry(gate, params),
  "registry.list": (where, { gate }) => listRegistries(gate, where),
  "registry.remove": (params, { gate }) => removeRegistry(gate, params),
  "vault.list": (_, { gate }) => gate.secrets.list(),
  async "vault.rotate"(_, { gate }) {
    gate.database.durably(() => gate.audit.append({ event: "policy", summary: "vault rotate" }));
    return { ...(await gate.secrets.rotate()), keyPlace: gate.secrets.keyPlace ?? "" };
  },

  "rule.add": (params, { gate }) => addRule(gate, params),
  "rule.list": (params, { gate }) => listRules(gate, params),
  "rule.remove": (params, { gate }) => removeRule(gate, params),
  "rule.suggest": (params, { gate }) => suggest(gate, params),
  "rule.replay": (params, { gate }) => replay(gate, params),
  "outside.set": (params, { gate }) => setStance(gate, params),
  "policy.merge": (params, { gate }) => merge(gate, params),

  "change.list": (params, { gate }) => listChanges(gate, params),
  "change.diff": (params, { gate, emit }) => showDiff(gate, params, emit),
  "change.undo": (params, { gate, emit }) => undoChange(gate, params, emit),
  "change.undoSince": (params, { gate, emit }) => undoSince(gate, params, emit),
  "checkpoint.make": (params, { gate, emit }) => makeCheckpoint(gate, params, emit),
  "checkpoint.list": (where, { gate }) =>
    checkpointsOf(gate.database, projectAt(gate, where)).map(viewCheckpoint),
  "checkpoint.restore": (params, { gate, emit }) => restore(gate, params, emit),

  async "worktree.new"(params, exchange) {
    const { gate } = exchange;
    const made = await gate.projects.turns.take(() => createWorktree(gate, params));
    const command = projectIn(gate.policy.current(), made.project).worktreeSetup;
    if (command === undefined || params.setUp === false) return made;
    return { ...made, setup: await exec({ project: made.id, cwd: made.path, command }, exchange) };
  },
  "worktree.setup": (params, { gate }) => ({ command: setWorktreeSetup(gate, params) ?? null }),
  "worktree.list": ({ project }, { gate }) => listWorktrees(gate.policy.current(), project),
  "worktree.merge": (params, { gate }) => gate.projects.turns.take(() => mergeWorktree(gate, params)),
  "worktree.remove": (params, { gate }) => gate.projects.turns.take(() => removeWorktree(gate, params)),
  "worktree.files": (params, { gate }) => setWorktreeFiles(gate, params),

  check({ agent = EXEC_AGENT, commands, outside, parts, ...where }, { gate }) {
    const caller = { project: gate.projects.find(where), agent };
    const cwd = cwdIn(gate, caller.project, where.cwd);
    return check(
      gate,
      caller,
      commands.map((command) => ({ command, cwd, outside })),
      parts,
    );
  },
  exec,
  "exec.cancel"(_, { cancelled }) {
    cancelled.abort();
    return null;
  },
  async "command.stop"({ id }, { gate }) {
    const command = gate.commands.get(id);
    if (!command) throw new Failure("not_found", `No command ${id} is running.\nSee: interlock status`);
    await gate.commands.stop(command, "the owner stopped it");
    return null;
  },
  async "port.open"({ port, hostPort, ...where }, { gate }) {
    const project = gate.projects.find(where);
    const sandbox = await gate.projects.enter({ project, agent: EXEC_AGENT }).workspace.sandbox(gate.backend);
    gate.database.durably(() =>
      gate.audit.append({ event: "port", project, summary: `open ${port} as ${hostPort}` }),
    );
    return gate.ports.open(sandbox, { project, port, hostPort });
  },
  "port.close": ({ hostPort }, { gate }) => gate.ports.close(hostPort),

  "request.list"(_, { gate }) {
    return requestPages(gate)[0] ?? [];
  },
  async "request.watch"(_, exchange) {
    const { gate, emit } = exchange;
    const onChange = (id: string): void => {
      const request = gate.calls.get(id);
      if (request?.question) void emit([viewRequest(request)]);
    };
    for (const page of requestPages(gate)) void emit(page);
    gate.calls.on("change", onChange);
    await gate.presence.attend(untilOver(exchange));
    gate.calls.off("change", onChange);
    return null;
  },
  "request.approve": (params, { gate }) => approve(gate, params),
  "request.deny": ({ id, note }, { gate }) => deny(gate, id, note),

  "audit.list": ({ limit, ...filter }, { gate }) => gate.audit.list(filter, limit),
  async "audit.follow"({ limit, ...filter }, exchange) {
    const { gate, emit } = exchange;
    const onEntry = ({ id }: AuditEntry): void => void emit(gate.audit.list(filter, 1, id, id));
    void emit(gate.audit.list(filter, limit).toReversed());
    gate.audit.on("entry", onEntry);
    await untilOver(exchange);
    gate.audit.off("entry", onEntry);
    return null;
  },
  "audit.verify": (_, { gate }) => gate.audit.verify(),
};

export function owing<T>({ owed }: Host, answer: Promise<T>): Promise<T> {
  owed.add(answer);
  return answer.finally(() => owed.delete(answer));
}

/** The open requests, in lists that each fit in a message with room to spare. There is always one list. */
function requestPages(gate: Gate): RequestView[][] {
  const pages: RequestView[][] = [[]];
  let bytes = 0;
  for (const request of openRequests(gate).map(viewRequest)) {
    const size = Buffer.byteLength(JSON.stringify(request));
    if (bytes > 0 && bytes + size > 0.9 * LIMITS.messageBytes) {
      pages.push([]);
      bytes = 0;
    }
    pages.at(-1)?.push(request);
    bytes += size;
  }
  return pages;
}

function exec(
  { command, outside, timeoutMs, ...where }: Params<"exec">,
  { gate, gone, cancelled, emit }: Pick<Exchange<"exec">, "gate" | "gone" | "cancelled" | "emit">,
): Promise<Result> {
  const project = gate.projects.find(where);
  const audience: Audience = {
    apart: true,
    output: (stream, chunk) => emit({ stream, base64: chunk.toString("base64") }),
    asked: (asked) => void emit({ asked }),
    notes: (notes) => void emit({ notes }),
    progress: (progress) => void emit({ progress }),
  };
  const input = { command, cwd: cwdIn(gate, project, where.cwd), outside, timeoutMs };
  return call(
    gate,
    { project, agent: EXEC_AGENT },
    { tool: "run", input, waitMs: Infinity, gone, cancelled: cancelled.signal, audience },
  );
}

/** A command starts where the owner stands, if that is in the project. */
function cwdIn(gate: Gate, project: string, cwd: string): string | undefined {
  return isWithin(viewProject(gate.policy.current(), project).path, realPath(cwd)) ? cwd : undefined;
}

async function untilOver({ gate, gone }: Exchange<never>): Promise<void> {
  const over = AbortSignal.any([gone, gate.closing]);
  if (!over.aborted) await once(over, "abort");
}
