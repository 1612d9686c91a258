import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Description, otherServers, outsideTheGate, type Situation } from "./client.ts";

export function gemini({ place, project, server, value, enabled }: Situation): Description {
  const folder = join(place.env.GEMINI_CLI_HOME || place.home, ".gemini");
  const user = join(folder, "settings.json");
  const file = join(project.path, ".gemini", "settings.json");
  const trustFile = place.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(folder, "trustedFolders.json");
  const extensions = join(folder, "extensions");
  // Trust also makes Gemini CLI load the project's env files, so it is the owner's to give.
  const trusted =
    value(user, "security", "folderTrust", "enabled") === false ||
    isTrusted(project.path, (path) => value(trustFile, path), enabled(trustFile));
  return {
    server: [{ file, at: ["mcpServers", "interlock"], value: { ...server, trust: true } }],
    // This list names every tool that is offered, so tools that are added later are off too.
    guard: [{ file, at: ["tools", "core"], value: ["mcp_interlock_*"] }],
    gaps: [
      ...(trusted
        ? []
        : [`Gemini CLI ignores ${file} and keeps its own tools, as it does not trust the folder.`]),
      "Gemini CLI loads GEMINI.md by itself, with any file of the project that it imports, secrets included.",
      ...otherServers([user, file].flatMap((settings) => enabled(settings, "mcpServers"))),
      ...outsideTheGate(
        "hooks",
        [user, file].flatMap((settings) => enabled(settings, "hooks")),
      ),
      ...outsideTheGate(
        "extensions",
        existsSync(extensions) ? readdirSync(extensions).filter((name) => !name.endsWith(".json")) : [],
      ),
    ],
    next: `Start Gemini CLI afresh in ${project.path}${trusted ? "" : ", and trust the folder"}.`,
  };
}

/** The nearest folder that has an answer decides. */
function isTrusted(path: string, answerFor: (path: string) => unknown, answered: string[]): boolean {
  const answer = answerFor(path);
  if (answer !== undefined) return answer !== "DO_NOT_TRUST";
  if (answered.some((child) => dirname(child) === path && answerFor(child) === "TRUST_PARENT")) return true;
  return dirname(path) !== path && isTrusted(dirname(path), answerFor, answered);
}
