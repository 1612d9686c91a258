// A real MCP client, on Interlock or on the reference file server.
import { fileURLToPath } from "node:url";
import { Client, type Tool } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Owner } from "../test/support/real-project/project.ts";
import { LAUNCHER, NODE } from "./machine.ts";

const FILE_SERVER = import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
const CALL_SECONDS = 600;

export interface Agent extends AsyncDisposable {
  tools(): Promise<Tool[]>;
  /** The text of a call, which must succeed. */
  call(name: string, input: Record<string, unknown>): Promise<string>;
}

export function onInterlock(machine: Owner): Promise<Agent> {
  return connect(machine, [LAUNCHER, "mcp", "--project", "app", "--wait", String(CALL_SECONDS)]);
}

export function onFileServer(machine: Owner): Promise<Agent> {
  return connect(machine, [fileURLToPath(FILE_SERVER), machine.root]);
}

async function connect({ root, env }: Owner, args: string[]): Promise<Agent> {
  // Both sides speak the revision that the file server knows, so neither pays for a negotiation.
  const client = new Client({ name: "bench", version: "1" }, { versionNegotiation: { mode: "legacy" } });
  const transport = new StdioClientTransport({
    command: NODE,
    args,
    cwd: root,
    env,
    stderr: "ignore",
  });
  // First of all on an interruption: a bridge with a call under way would start the stopped host again.
  const kill = (): void => {
    try {
      if (transport.pid) process.kill(transport.pid, "SIGKILL");
    } catch {
      // The same signal has ended it already.
    }
  };
  process.prependListener("exit", kill);
  await client.connect(transport);
  return {
    tools: async () => (await client.listTools()).tools,
    async call(name, input) {
      const options = { timeout: CALL_SECONDS * 1000 };
      const { content, isError } = await client.callTool({ name, arguments: input }, options);
      const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
      if (isError) throw new Error(`${name} failed: ${text}`);
      return text;
    },
    async [Symbol.asyncDispose]() {
      await client.close();
      process.off("exit", kill);
    },
  };
}
