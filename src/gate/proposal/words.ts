// What a setting means, for the owner who is to agree to it.
import { parsePattern } from "../../policy/pattern.ts";
import { cautionAbout } from "../../policy/risks.ts";
import type { Rule } from "../../policy/rule.ts";
import type { EnvFile } from "../../wire/access.ts";
import type { Grant } from "../../wire/api.ts";
import { stepTo } from "../network/clearance.ts";
import { describe } from "../policy/rules.ts";
import type { Suggestion } from "./suggestion.ts";

type Words = Pick<Suggestion, "text" | "risk">;

export const GRANT_WORDS: Record<Grant, string> = {
  read: "Agents can read the project and run commands.",
  write: "Agents can change the project's files.",
  commit: "Agents can commit, and move branches. The hooks run in the sandbox, and undo covers all of it.",
  terminal:
    "Agents can ask to run a command outside the sandbox, such as docker compose up. Each needs your yes, or a rule.",
  publish: "Agents get the publish grant.",
};

export function ruleName(rule: Rule): string {
  const except = rule.except.length > 0 ? `, except ${rule.except.join(", ")}` : "";
  return describe(rule) + except + (rule.bound ? ", bound to its files" : "");
}

export function ruleWords(rule: Rule): Words {
  const text = `The rule: ${ruleName(rule)}`;
  const pattern = parsePattern(rule.pattern);
  const leavesProject = "path" in pattern && /^[~/]/.test(pattern.path) && rule.effect !== "deny";
  if (leavesProject) return { text, risk: `${rule.pattern} opens a place outside the project.` };
  if (rule.effect !== "allow") return { text };
  const caution = cautionAbout(rule)?.[0];
  if (caution) return { text, risk: `${rule.pattern}: ${caution}` };
  if (pattern.kind === "outside")
    return { text, risk: `${rule.pattern} runs as you, outside the sandbox and unasked.` };
  const local = pattern.kind === "net" && stepTo({ port: 0, host: pattern.net.host }).local;
  return local
    ? { text, risk: `${rule.pattern} opens a service of yours, where undo does not reach.` }
    : { text };
}

export function envFileWords(name: string, choice: EnvFile): Words {
  if (choice === "stand-in") return { text: `Commands find none of ${name}.` };
  if (choice === "masked")
    return {
      text: `Commands can read all of ${name}.`,
      risk: `The values of ${name} are masked in output, which stops accidents, not intent.`,
    };
  const text = `Of ${name}, agents can read ${choice.keys.join(", ")}`;
  return choice.whileHarmless
    ? { text: `${text}, while the values are plainly no secret or lead only to this machine.` }
    : { text: `${text}.`, risk: `Agents can read those keys of ${name}, whatever you put in them.` };
}

export function setupWords(command: string): Words {
  return { text: `A new worktree is set up, in the sandbox, with: ${command}` };
}

export function copyWords(patterns: string[]): Words {
  return { text: `A new worktree gets a copy of ${patterns.join(", ")}.` };
}
