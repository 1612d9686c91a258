import { basename, join } from "node:path";
import type { Project } from "../../policy/schema.ts";
import { proxyVariables } from "../registries/settings/sandbox.ts";
import type { GitWiring } from "./git-wiring.ts";
import type { Sandbox } from "./sandbox.ts";

/** What every command gets, in the sandbox or outside. */
export const NO_TERMINAL = {
  SHELL: "/bin/bash",
  LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
  TERM: "dumb",
  PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
};

/** Every variable that a command gets. Nothing comes from the host's environment or from an env file. */
export function environmentOf(
  project: Project,
  { inside, loopback }: Sandbox,
  git: Pick<GitWiring, "variables" | "folders"> & { config: string },
  credential: string,
): Record<string, string> {
  const proxy = `http://${credential}@${inside.proxy}`;
  const local = "localhost,127.0.0.1,::1,0.0.0.0";
  // ~/.local/bin may be the owner's, and read-only, so Python's user installs go elsewhere.
  const pythonUser = join(inside.home, ".python-user");
  return {
    HOME: inside.home,
    TMPDIR: inside.tmp,
    USER: basename(inside.home),
    ...NO_TERMINAL,
    PYTHONUSERBASE: pythonUser,
    // Root in a sandbox cannot give files away, and tar would fail for trying.
    TAR_OPTIONS: "--no-same-owner",
    ...project.env,
    PATH: [project.env["PATH"] ?? `${project.searchPath}:${pythonUser}/bin`, ...git.folders].join(":"),
    INTERLOCK_SANDBOX: "1",
    ...git.variables,
    GIT_CONFIG_SYSTEM: join(inside.support, git.config),
    ...proxyVariables(proxy),
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    http_proxy: proxy,
    https_proxy: proxy,
    NO_PROXY: local,
    no_proxy: local,
    // It adds half again to the start of each Node program, so it is set only where they have no other way.
    ...(!loopback && { NODE_USE_ENV_PROXY: "1" }),
  };
}
