// Ties the sandbox's git to the broker and to the project's hooks, for the project's own repository and no other.
import { join } from "node:path";
import { escapePath } from "../../policy/path-pattern.ts";
import { BROKER_PROGRAMS, SIGNER, TRANSPORT } from "../broker/programs.ts";
import { gitFolderOf } from "../git/folder.ts";
import { hooksFolderOf } from "../git/hooks.ts";
import { managedHooks } from "../git/managed-hooks.ts";
import type { Footing } from "../projects.ts";
import { configText } from "./git-view.ts";
import { keepFile, keepPrograms } from "./support.ts";

export interface GitWiring {
  variables: Record<string, string>;
  /** To be put on the PATH. */
  folders: string[];
  /** For every repository in the sandbox, unless its own settings differ. */
  settings: Record<string, string>;
}

/** `inside` is where commands see the support folder. */
export function gitWiringOf({ project, scope, workspace }: Footing, inside: string): GitWiring {
  const { root, home, grants } = scope;
  const { support } = workspace.site;
  const { signing, remotes } = project;
  const brokered = signing !== undefined || Object.keys(remotes).length > 0;
  const programs = brokered ? join(inside, keepPrograms(support, BROKER_PROGRAMS)) : "";
  const signer = signing && { [`gpg.${signing.format}.program`]: join(programs, SIGNER) };
  const installed = hooksFolderOf(project, root, home);
  const hooks = installed && grants.includes("write") ? managedHooks(root, installed) : undefined;

  const own = {
    ...signer,
    ...Object.fromEntries(Object.keys(remotes).map((name) => [`remote.${name}.vcs`, TRANSPORT])),
    ...(hooks && { "core.hookspath": join(inside, keepPrograms(support, hooks.scripts)) }),
  };
  const gitFolder = Object.keys(own).length > 0 ? gitFolderOf(root) : undefined;
  // Settings that come by variables win over the repository's.
  const index = Number(project.env["GIT_CONFIG_COUNT"] ?? 0);
  const included = gitFolder && {
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: `includeIf.gitdir:${escapePath(gitFolder)}.path`,
    [`GIT_CONFIG_VALUE_${index}`]: join(inside, keepFile(support, configText(own))),
  };
  return {
    variables: { ...hooks?.variables, ...included },
    folders: brokered ? [programs] : [],
    settings: signer ?? {},
  };
}
