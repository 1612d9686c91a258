import { VERSION } from "../base/installation.ts";
import { storageOf } from "../gate/changes/review.ts";
import type { Gate } from "../gate/gate.ts";
import { listProjects } from "../gate/policy/projects.ts";
import { openRequests } from "../gate/requests.ts";
import type { ProjectView, Status } from "../wire/api.ts";
import { messageOf, tried } from "../wire/result.ts";

export function statusOf(gate: Gate, startedAt: string): Status {
  let projects: ProjectView[] = [];
  let policyError: string | null = null;
  try {
    projects = listProjects(gate.policy.current());
  } catch (error) {
    policyError = messageOf(error);
  }
  return {
    pid: process.pid,
    version: VERSION,
    startedAt,
    socket: gate.places.socket,
    policyFile: gate.places.policy,
    logFile: gate.places.log,
    policyError,
    sandbox: tried(gate.backend)?.name ?? null,
    projects,
    requests: openRequests(gate).length,
    commands: gate.commands.all().map(({ call: { id, project, agent }, text, background }) => ({
      id,
      project,
      agent,
      command: text,
      background,
    })),
    ports: gate.ports.all(),
    undo: storageOf(gate),
  };
}
