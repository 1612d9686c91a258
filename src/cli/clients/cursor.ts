import { join } from "node:path";
import { type Description, otherServers, type Situation } from "./client.ts";

/** A hook that exits with 2 blocks the call. */
const REFUSE = { command: `sh -c "echo Use the Interlock tools here. >&2; exit 2"`, failClosed: true };

export function cursor({ place, project, server, enabled }: Situation): Description {
  const folder = join(project.path, ".cursor");
  const servers = join(folder, "mcp.json");
  const cli = join(folder, "cli.json");
  const hooks = join(folder, "hooks.json");
  return {
    server: [
      { file: servers, at: ["mcpServers", "interlock"], value: { type: "stdio", ...server } },
      { file: join(folder, "permissions.json"), at: ["mcpAllowlist"], items: ["interlock:*"] },
      { file: cli, at: ["permissions", "allow"], items: ["Mcp(interlock:*)"] },
      { file: cli, at: ["permissions", "deny"], items: [] },
    ],
    guard: [
      {
        file: cli,
        at: ["permissions", "deny"],
        items: ["Shell(*)", "Read(**)", "Read(/**)", "Write(**)", "Write(/**)", "WebFetch(*)"],
      },
      { file: hooks, at: ["version"], value: 1 },
      { file: hooks, at: ["hooks", "beforeShellExecution"], items: [REFUSE] },
      { file: hooks, at: ["hooks", "beforeReadFile"], items: [REFUSE] },
      {
        file: hooks,
        at: ["hooks", "preToolUse"],
        items: [{ ...REFUSE, matcher: "^(Shell|Read|Grep|Write|StrReplace|Edit|Delete|WebFetch)$" }],
      },
    ],
    gaps: [
      "Cursor cannot remove its own tools. Hooks and deny rules refuse them, which is untested with Cursor itself.",
      "Cursor's index, completions, search and browser reach files and the network outside the gate.",
      ...otherServers(
        [join(place.home, ".cursor", "mcp.json"), servers].flatMap((file) => enabled(file, "mcpServers")),
      ),
    ],
    next: `Open ${project.path} afresh in Cursor, trust it, and enable the interlock server in its MCP settings.`,
  };
}
