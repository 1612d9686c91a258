import type { Command } from "commander";
import { Failure } from "../../wire/result.ts";
import { define, projectOption } from "../options.ts";

/** Only the help is here. The launcher sends `interlock mcp` straight to bridge.ts. */
export function addMcp(program: Command): void {
  define(
    program,
    "mcp",
    "serve the tools to an MCP client on standard input and output",
    "mcp --project app --agent my-client",
  )
    .addOption(projectOption())
    .option("--agent <name>", "the name that rules and records know this client by (default: mcp)")
    .option("--wait <seconds>", "how long a call may take before it answers pending (default: 50)")
    .action(() => {
      throw new Failure("invalid_input", "mcp takes no option before it.\nSee: interlock mcp --help");
    });
}
