// Ties the sandbox's git to the broker and to the project's hooks, for the project's own repository and no other.
import { join } from "node:path";
import { escapePath } from "../../policy/path-pattern.ts";
import { BROKER_PROGRAMS, SIGNER, TRANSPORT } from "../broker/programs.ts";
import { gitFolderOf } from "../git/folder.ts";
import { gitSetupOf } from "../git/hooks.ts";
import { managedHooks } from "../git/managed-hooks.ts";
import { asVariables } from "../git/settings.ts";
import type { Footing } from "../projects.ts";
import { configText } from "./git-view.ts";
import { keepFile, keepPrograms } from "./support.ts";

export interface GitWiring {
  variables: Record<string, string>;
  /** To be put on the PATH. */
  folders: string[];
  /** For every repository in the sandbox, unless its own settings differ. */
  settings: Record<string, string>;
  /** A new one whenever any of git's files of settings has changed. */
  setup: object | undefined;
}

/** `inside` is where commands see the support folder. */
export function gitWiringOf({ project, scope, workspace }: Footing, inside: string): GitWiring {
  const { root, home, grants } = scope;
  const { support } = workspace.site;
  const { signing, remotes } = project;
  const brokered = signing !== undefined || Object.keys(remotes).length > 0;
  const programs = brokered ? join(inside, keepPrograms(support, BROKER_PROGRAMS)) : "";
  const signer = signing && { [`gpg.${signing.format}.program`]: join(programs, SIGNER) };
  const setup = gitSetupOf(project, root, home);
  const hooks = setup && grants.includes("write") ? managedHooks(root, setup.folder) : undefined;
  // Git crashes on a remote that has a transport and no URL.
  const served = setup?.remotes.filter((name) => Object.hasOwn(remotes, name)) ?? [];

  const own = {
    ...signer,
    ...Object.fromEntries(served.map((name) => [`remote.${name}.vcs`, TRANSPORT])),
    ...(hooks && { "core.hookspath": join(inside, keepPrograms(support, hooks.scripts)) }),
  };
  const gitFolder = Object.keys(own).length > 0 ? gitFolderOf(root) : undefined;
  const included =
    gitFolder &&
    asVariables(
      [
        {
          key: `includeIf.gitdir:${escapePath(gitFolder)}.path`,
          value: join(inside, keepFile(support, configText(own))),
        },
      ],
      Number(project.env["GIT_CONFIG_COUNT"] ?? 0),
    );
  return {
    variables: { ...hooks?.variables, ...included },
    folders: brokered ? [programs] : [],
    settings: signer ?? {},
    setup,
  };
}
