// The local services that a project's Compose files and env files name.
import { localPortsIn } from "../env-files/harmless.ts";
import { composeFilesIn, publishedIn } from "./compose.ts";
import type { FoundEnvFile } from "./env.ts";
import { opening, type Suggestion, type Survey } from "./suggestion.ts";
import { GRANT_WORDS } from "./words.ts";

const MOST_SERVICES = 30;
/** A repository chooses both a port and its label. On these there is likelier to be a login, a debugger or a cluster. */
const NEVER = new Set([22, 3389, 5005, 5678, 5900, 6443, 8888, 9222, 9229]);

export function suggestServices(survey: Survey, envFiles: FoundEnvFile[]): Suggestion[] {
  const { scope, project, tree } = survey;
  const files = composeFilesIn(tree);
  const inEnv = envFiles.flatMap(({ name, entries }) =>
    localPortsIn(entries).map(({ port, key, own }) => ({ port, own, source: `${key} in ${name}` })),
  );
  const inCompose = publishedIn(survey, files).map(({ port, service, file }) => ({
    port,
    own: false,
    source: `${service} in ${file}`,
  }));
  const ports = [...Map.groupBy([...inCompose, ...inEnv], ({ port }) => port)]
    .filter(([port, all]) => !NEVER.has(port) && !all.some(({ own }) => own))
    .slice(0, MOST_SERVICES)
    .flatMap(([port, [first]]): Suggestion[] => {
      const rules = opening(scope, `localhost:${port}`);
      return rules.length > 0
        ? [{ topic: "services", text: `Commands can reach localhost:${port} (${first?.source}).`, rules }]
        : [];
    });
  const asking =
    files.length > 0 && !project.grants.includes("terminal") && scope.outside.security === "allowlist";
  const terminal: Suggestion = { topic: "terminal", text: GRANT_WORDS.terminal, grant: "terminal" };
  const caution: Suggestion = {
    topic: "services",
    risk: "Undo does not cover what commands do in a local service.",
  };
  return [...(asking ? [terminal] : []), ...ports, ...(ports.length > 0 ? [caution] : [])];
}
