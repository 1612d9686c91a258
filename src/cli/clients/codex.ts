import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Description, otherServers, outsideTheGate, readFirst, type Situation } from "./client.ts";

const OWN_FEATURES = [
  ["shell_tool", "view_image", "image_generation"],
  ["browser_use", "browser_use_external", "in_app_browser", "computer_use"],
  ["apps", "plugins", "tool_suggest", "skill_mcp_dependency_install"],
].flat();

export function codex({ place, project, server, text, value, current, enabled }: Situation): Description {
  const user = join(place.env.CODEX_HOME || join(place.home, ".codex"), "config.toml");
  const file = join(project.path, ".codex", "config.toml");
  const hooks = (config: string): string[] =>
    [config, join(dirname(config), "hooks.json")].flatMap((source) => enabled(source, "hooks"));

  // Codex reads a project's settings only once it is trusted, and trust lets that folder start programs.
  // So it is given here only where the folder holds nothing but what Interlock puts there.
  const trustAt = ["projects", project.path, "trust_level"];
  const trust = current(user, ...trustAt);
  const neighbours = existsSync(dirname(file)) ? readdirSync(dirname(file)) : [];
  const mayTrust = trust === undefined && !text(file) && neighbours.every((name) => name === "config.toml");
  const trusted = mayTrust || trust === "trusted";

  const instructed = [user, file].some((config) => value(config, "developer_instructions") !== undefined);
  const entry = {
    ...server,
    required: true,
    default_tools_approval_mode: "approve",
    // Deferred tools are hidden until the model thinks of searching for them.
    omit_tools_from: ["deferred"],
    startup_timeout_sec: 60,
    tool_timeout_sec: 120,
  };
  return {
    server: [
      { file, at: ["mcp_servers", "interlock"], value: entry },
      ...(trusted ? [{ file: user, at: trustAt, value: "trusted" }] : []),
    ],
    guard: [
      { file, at: ["web_search"], value: "disabled" },
      ...OWN_FEATURES.map((feature) => ({ file, at: ["features", feature], value: false })),
      // No setting removes apply_patch. It is hidden where the model calls tools from code, and is left
      // nothing to write, nothing of the user's to read, and nobody to ask for more.
      { file, at: ["features", "code_mode", "excluded_tool_namespaces"], items: ["functions"] },
      { file, at: ["default_permissions"], value: "interlock" },
      { file, at: ["approval_policy"], value: "never" },
      { file, at: ["permissions", "interlock"], value: { filesystem: { ":minimal": "read" } } },
      // Codex would load AGENTS.md even if it were a link to a secret.
      { file, at: ["project_doc_max_bytes"], value: 0 },
      ...(instructed ? [] : [{ file, at: ["developer_instructions"], value: readFirst("AGENTS.md") }]),
    ],
    gaps: [
      ...(trusted ? [] : [`Codex ignores ${file} and keeps its own tools, as it does not trust the folder.`]),
      ...otherServers([user, file].flatMap((config) => enabled(config, "mcp_servers"))),
      ...outsideTheGate(
        "hooks",
        [user, file].flatMap(hooks).filter((name) => name !== "state"),
      ),
    ],
    next: trusted
      ? `Start Codex afresh in ${project.path}.`
      : `Look through ${dirname(file)}, then start Codex in ${project.path} and trust the folder.`,
  };
}
