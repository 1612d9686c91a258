// Git rewrites protected files and its own config in ordinary work, and a read-only mount makes it fail
// half-way. So a command that plainly runs such git is let through, and what it wrote is vetted afterwards.
import { dirname } from "node:path";
import { decide } from "../../policy/decide.ts";
import { inRepositorySettings } from "../../policy/git-paths.ts";
import { comparable, isWithin } from "../../policy/path-pattern.ts";
import type { CompiledRule, Step } from "../../policy/rule.ts";
import type { Scope } from "../../policy/scope.ts";
import { type Guard, guardOver } from "../files/guards.ts";
import { inOwnRepository, isConfig } from "../git/state.ts";

const eased = new WeakMap<Scope, Scope>();

/** The same scope, except that no rule asks about writing the files of the checkout. Denials stand. */
export function withTreeOpen(scope: Scope): Scope {
  const root = comparable(scope.root);
  const inCheckout = (step: Step): boolean =>
    "path" in step &&
    isWithin(root, step.path) &&
    !step.path.includes("/.git/", root.length) &&
    !inRepositorySettings(step.path);
  const ease = (rule: CompiledRule): CompiledRule =>
    rule.effect === "ask" ? { ...rule, matches: (step) => rule.matches(step) && !inCheckout(step) } : rule;
  const open = eased.get(scope) ?? {
    ...scope,
    rules: { ...scope.rules, write: scope.rules.write.map(ease) },
  };
  eased.set(scope, open);
  return open;
}

export function withConfigOpen<Mount extends Guard>(scope: Scope, mounts: Mount[]): Mount[] {
  const opens = ({ path, access }: Mount): boolean =>
    access === "read" &&
    isConfig(path) &&
    inOwnRepository(scope, path) &&
    guardOver(mounts, dirname(path))?.access === "write" &&
    decide(scope, [{ kind: "write", path }]).effect !== "deny";
  return mounts.filter((mount) => !opens(mount));
}
