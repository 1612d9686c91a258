import type { Permit } from "../../policy/decide.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import type { Footing } from "../projects.ts";
import { environmentOf } from "./environment.ts";
import { layoutOf } from "./layout.ts";
import type { Job, Sandbox } from "./sandbox.ts";
import { toolchainsOf } from "./toolchains.ts";

/** All that a command under this permit sees: its sandbox, its files and its variables. */
export async function settingOf(
  gate: Gate,
  { project, workspace }: Footing,
  permit: Permit,
  credential: string,
): Promise<{ sandbox: Sandbox } & Pick<Job, "layout" | "env">> {
  const sandbox = await workspace.sandbox(gate.backend);
  const toolchains = toolchainsOf(project, permit.scope.home);
  workspace.homeFiles.keep(toolchains.homeFiles);
  const bare = await layoutOf(permit, workspace, project.searchPath, toolchains);
  const { mounts, config } = await workspace.gitView.of(bare.mounts, sandbox.inside.support);
  const layout = { ...bare, mounts: mounts.filter(({ path }) => statOf(path)) };
  return {
    sandbox,
    layout,
    env: { ...toolchains.variables, ...environmentOf(project, sandbox, config, credential) },
  };
}
