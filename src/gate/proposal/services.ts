// The local services that a project's Compose files and env files name.
import { composeFilesIn, publishedIn } from "./compose.ts";
import { type FoundEnvFile, localPortsIn } from "./env.ts";
import { opening, type Suggestion, type Survey } from "./suggestion.ts";

const MOST_SERVICES = 30;

export function suggestServices(survey: Survey, envFiles: FoundEnvFile[]): Suggestion[] {
  const { scope, project, tree } = survey;
  const files = composeFilesIn(tree);
  const named = [
    ...files
      .flatMap((file) => publishedIn(survey, file))
      .map(({ port, service, file }) => ({ port, source: `${service} in ${file}` })),
    ...envFiles.flatMap(({ name, entries }) =>
      localPortsIn(entries).map(({ port, key }) => ({ port, source: `${key} in ${name}` })),
    ),
  ];
  const ports = [...Map.groupBy(named, ({ port }) => port)].flatMap(([port, each]): Suggestion[] => {
    const rules = opening(scope, `localhost:${port}`);
    const text = `Commands can reach localhost:${port} (${each[0]?.source}). Undo does not cover what they do there.`;
    return rules.length > 0 ? [{ topic: "services", text, rules }] : [];
  });
  const text =
    "Agents can ask to run a command outside the sandbox, such as docker compose up. Each needs your yes, or a rule.";
  const asking =
    files.length > 0 && !project.grants.includes("terminal") && scope.outside.security === "allowlist";
  return [
    ...(asking ? [{ topic: "terminal", text, grant: "terminal" } as const] : []),
    ...ports.slice(0, MOST_SERVICES),
  ];
}
