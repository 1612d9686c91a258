import { dirname, join } from "node:path";
import { projectOf } from "../../wire/names.ts";
import {
  type Description,
  otherServers,
  outsideTheGate,
  readFirst,
  type Setting,
  type Situation,
} from "./client.ts";

const OWN_TOOLS = [
  // Commands.
  ["Bash", "PowerShell", "Monitor", "REPL", "LSP", "Workflow"],
  // Files.
  ["Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "EnterWorktree", "ExitWorktree", "CronCreate"],
  // The network.
  ["WebFetch", "WebSearch", "Artifact", "Projects", "DesignSync", "SendFile", "SendUserFile"],
  // Agents that have tools of their own. An ordinary sub-agent inherits this list.
  ["Agent(isolation:*)", "ListAgents", "SendMessage", "RemoteTrigger"],
  // Servers that come with the program.
  ["mcp__claude-in-chrome", "mcp__computer-use", "mcp__ide__executeCode"],
].flat();

// Denying Read also stops CLAUDE.md from loading. That is wanted, as an `@path` in it would load any file.
const POINT_TO_INSTRUCTIONS = {
  hooks: [{ type: "command", command: `echo '${readFirst("CLAUDE.md")}'` }],
};

export function claude({ place, project, repository, server, text, value, enabled }: Situation): Description {
  const state = join(place.env.CLAUDE_CONFIG_DIR || place.home, ".claude.json");
  const user = join(place.env.CLAUDE_CONFIG_DIR || join(place.home, ".claude"), "settings.json");
  const local = join(project.path, ".claude", "settings.local.json");
  const shared = join(project.path, ".mcp.json");
  const settings = [user, join(project.path, ".claude", "settings.json"), local];
  // Claude Code keeps one list of private servers for a whole repository, worktrees included.
  const root = repository ? dirname(repository.gitFolder) : project.path;
  const privateServers = ["projects", root, "mcpServers"];
  // The project's own entry serves its worktrees, as the host goes by the folder that a server starts in.
  const parent = projectOf(project.name);
  const args = server.args.map((word) => (word === project.name ? parent : word));
  const entry = { type: "stdio", ...server, args, alwaysLoad: true };
  const isPrivate = root === project.path || parent !== project.name;
  const added: Setting[] = isPrivate
    ? [{ file: state, at: [...privateServers, "interlock"], value: entry }]
    : [
        { file: shared, at: ["mcpServers", "interlock"], value: entry },
        { file: local, at: ["enabledMcpjsonServers"], items: ["interlock"] },
      ];
  const shadowed = !isPrivate && value(state, ...privateServers, "interlock") !== undefined;
  return {
    server: [...added, { file: local, at: ["permissions", "allow"], items: ["mcp__interlock"] }],
    guard: [
      { file: local, at: ["permissions", "deny"], items: OWN_TOOLS },
      { file: local, at: ["disableSkillShellExecution"], value: true },
      { file: local, at: ["disableClaudeAiConnectors"], value: true },
      { file: local, at: ["hooks", "SessionStart"], items: [POINT_TO_INSTRUCTIONS] },
    ],
    gaps: [
      ...[state, local]
        .filter((file) => !isStrictJson(text(file)))
        .map((file) => `Claude Code ignores ${file}, because it holds a comment or a trailing comma.`),
      ...(shadowed ? [`The connection of ${root} takes the place of this one.`] : []),
      ...otherServers([
        ...enabled(state, "mcpServers"),
        ...enabled(state, ...privateServers),
        ...enabled(shared, "mcpServers"),
      ]),
      ...outsideTheGate(
        "hooks",
        settings.flatMap((file) => enabled(file, "hooks")),
      ),
      ...outsideTheGate(
        "plugins",
        settings.flatMap((file) => enabled(file, "enabledPlugins")),
      ),
    ],
    next: `Start Claude Code afresh in ${project.path}.`,
  };
}

function isStrictJson(text: string | null): boolean {
  try {
    JSON.parse(text?.trim() || "{}");
    return true;
  } catch {
    return false;
  }
}
