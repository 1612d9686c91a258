import type { Permit } from "../../policy/decide.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import type { Footing } from "../projects.ts";
import { tokenPlace } from "../registries/front.ts";
import { settingsFor } from "../registries/settings/sandbox.ts";
import { trustOf } from "../registries/trust.ts";
import { environmentOf } from "./environment.ts";
import { gitWiringOf } from "./git-wiring.ts";
import { layoutOf } from "./layout.ts";
import type { Job, Sandbox } from "./sandbox.ts";
import { toolchainsOf } from "./toolchains.ts";

/** All that a command under this permit sees: its sandbox, its files and its variables. */
export async function settingOf(
  gate: Gate,
  footing: Footing,
  permit: Permit,
  credential: string,
): Promise<{ sandbox: Sandbox } & Pick<Job, "layout" | "env">> {
  const { project, workspace, scope } = footing;
  const sandbox = await workspace.sandbox(gate.backend);
  const { support } = sandbox.inside;
  const toolchains = toolchainsOf(project, scope.home);
  workspace.homeFiles.keep({
    ...toolchains.homeFiles,
    ...settingsFor(project.registries, (registry) => gate.secrets.has(tokenPlace(scope.project, registry))),
  });
  const trust = await trustOf(gate, footing, support);
  const wiring = gitWiringOf(footing, support);
  const bare = await layoutOf(permit, workspace, project.searchPath, toolchains);
  const { mounts, config } = await workspace.gitView.of(
    bare.mounts,
    support,
    wiring,
    Object.keys(project.envFiles),
  );
  return {
    sandbox,
    layout: { ...bare, mounts: mounts.filter(({ path }) => statOf(path)) },
    env: {
      ...toolchains.variables,
      ...trust,
      ...environmentOf(project, sandbox, { ...wiring, config }, credential),
    },
  };
}
