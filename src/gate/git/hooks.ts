import { join, resolve } from "node:path";
import { GIT_HOOKS_RULE } from "../../policy/built-in.ts";
import { escapePath, isWithin } from "../../policy/path-pattern.ts";
import type { Rule } from "../../policy/rule.ts";
import type { Project } from "../../policy/schema.ts";
import { realPath, statOf, versionOf } from "../files/resolve.ts";
import { gitSetting } from "./run.ts";

const known = new Map<string, { stamp: string; rules: Rule[] }>();

/** The built-in rule on git's hooks, for the folder that `core.hooksPath` moves them to. */
export function hookRules({ gitFolders, removedRules }: Project, root: string, home: string): Rule[] {
  if (removedRules.includes(GIT_HOOKS_RULE.pattern)) return [];
  const config = join(gitFolders[0] ?? join(root, ".git"), "config");
  const stamp = versionOf([config]);
  if (known.get(root)?.stamp !== stamp) {
    const folder = realPath(
      resolve(root, (statOf(config) && gitSetting(root, home, "core.hooksPath")) || "/"),
    );
    const pattern = `write(./${escapePath(folder.slice(root.length + 1))}/)`;
    const rules =
      folder !== root && isWithin(root, folder) ? [{ ...GIT_HOOKS_RULE, pattern, except: [] }] : [];
    known.set(root, { stamp, rules });
  }
  return known.get(root)?.rules ?? [];
}
