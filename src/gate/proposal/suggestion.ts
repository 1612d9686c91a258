import { decide } from "../../policy/decide.ts";
import { parseNetPattern } from "../../policy/net-pattern.ts";
import { allowing, type Scope } from "../../policy/scope.ts";
import type { Proposal, Registry } from "../../wire/access.ts";
import type { Grant } from "../../wire/api.ts";
import { tried } from "../../wire/result.ts";
import type { Folder } from "../files/tree.ts";
import type { Gate } from "../gate.ts";
import { connectionTo } from "../network/clearance.ts";
import type { Draft } from "../policy/rules.ts";
import type { Footing } from "../projects.ts";

/** One change to a project's policy, and how it is told. One with no text only keeps the books. */
export interface Suggestion {
  topic: Proposal["changes"][number]["topic"];
  text?: string;
  /** What could be misused. It is said last, just before the question. */
  risk?: string;
  grant?: Grant;
  rules?: Draft[];
  /** By their ids. */
  droppedRules?: string[];
  /** Each path starts in the project's own settings. `undefined` removes the entry. */
  set?: [path: string[], value: unknown][];
  worktreeFiles?: string[];
  tokens?: (Registry & { authorization: string })[];
}

/** What a part of the proposal looks at. */
export interface Survey extends Footing {
  gate: Gate;
  tree: Folder;
  shell: Record<string, string>;
  /** Tells of something that cannot be proposed. */
  note: (text: string) => void;
}

/** The rule that opens an address, unless it is open already or a rule would still stop it. */
export function opening(scope: Scope, address: string): Draft[] {
  const step = tried(() => connectionTo(address));
  if (!step || step.host.startsWith("*")) return [];
  const pattern = `net(${address})`;
  const { port } = parseNetPattern(address);
  const named = scope.rules.net.some((rule) => rule.names === step.host && rule.port === port && !rule.until);
  const helps = decide(allowing(scope, [pattern]), [step]).effect === "allow";
  return helps && !named ? [{ effect: "allow", pattern, except: [] }] : [];
}
