import { join } from "node:path";
import { type Description, otherServers, type Place, type Situation } from "./client.ts";

export function claudeDesktop({ place, project, server, value, current, enabled }: Situation): Description {
  const file = join(settingsFolder(place), "Claude", "claude_desktop_config.json");
  // Claude Desktop has one list of servers for everything, so later projects get longer names, and keep them.
  const longName = `interlock-${project.name}`;
  const later = current(file, "mcpServers", longName) ?? value(file, "mcpServers", "interlock");
  return {
    server: [{ file, at: ["mcpServers", later ? longName : "interlock"], value: server }],
    guard: [],
    gaps: [
      "Claude Desktop's extensions, connectors, Cowork and Code are not set in its config file, and work outside the gate.",
      ...otherServers(enabled(file, "mcpServers").filter((name) => !name.startsWith("interlock-"))),
    ],
    next: "Quit Claude Desktop and start it again. When it asks about Interlock's tools, always allow them.",
  };
}

function settingsFolder({ platform, home, env }: Place): string {
  if (platform === "darwin") return join(home, "Library", "Application Support");
  if (platform === "win32") return env.APPDATA || join(home, "AppData", "Roaming");
  return env.XDG_CONFIG_HOME || join(home, ".config");
}
