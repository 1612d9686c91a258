import { userInfo } from "node:os";
import { steersShell } from "../../policy/programs/variables.ts";
import type { Project } from "../../policy/schema.ts";
import type { Outset } from "../../policy/shell/line.ts";
import { tried } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import type { Footing } from "../projects.ts";
import { NO_TERMINAL } from "../sandbox/environment.ts";
import type { Inspection } from "./inspect.ts";
import { searchPathFor } from "./search-path.ts";

/** Where the owner's own services, such as a rootless Docker, have their sockets. */
const RUNTIME = `/run/user/${process.getuid?.()}`;
const USER = tried(() => userInfo().username) ?? "";
export const MACHINE_VARIABLES = {
  ...NO_TERMINAL,
  USER,
  LOGNAME: USER,
  ...(statOf(RUNTIME) && { XDG_RUNTIME_DIR: RUNTIME }),
};

const inherited = new WeakMap<Footing["scope"], Outset["variables"]>();

/** What the analysis is told of a command's variables. The owner's values may be secrets, so it gets only their names. */
export function outsetOf(footing: Footing, cwd: string): Outset {
  let variables = inherited.get(footing.scope);
  if (!variables) {
    const all = Object.entries(variablesOf(footing));
    variables = Object.fromEntries(
      all.map(([name, value]) => [name, /^(HOME|PATH)$/.test(name) ? value : undefined]),
    );
    inherited.set(footing.scope, variables);
  }
  return { cwd, variables };
}

export function environmentOutside(
  footing: Footing,
  inspection: Inspection,
  scratch: string,
): Record<string, string> {
  return { ...variablesOf(footing), PATH: searchPathFor(inspection, scratch) };
}

export function upstreamVariables({ proxy }: Pick<Project, "proxy">): Record<string, string> {
  const named = Object.entries({
    http_proxy: proxy?.http,
    https_proxy: proxy?.https,
    no_proxy: proxy?.except,
  });
  return Object.fromEntries(
    named.flatMap(([name, value]) => (value ? [name, name.toUpperCase()].map((each) => [each, value]) : [])),
  );
}

function variablesOf({ project, scope }: Footing): Record<string, string> {
  const own = Object.entries(project.env).filter(([name]) => !steersShell(name));
  return {
    ...MACHINE_VARIABLES,
    HOME: scope.home,
    PATH: project.searchPath,
    ...upstreamVariables(project),
    ...Object.fromEntries(own),
  };
}
