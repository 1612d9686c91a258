// The peer for `run`: sandbox-runtime as a library, initialised once, under rules like Interlock's own.
import { exec } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { rgPath } from "@vscode/ripgrep";
import { bubblewrapProgram, downloaded } from "../bin/runtime.js";
import type { Machine } from "./machine.ts";
import { generateProject } from "./project.ts";

interface SandboxRuntime extends AsyncDisposable {
  /** Its own copy of the project. */
  root: string;
  /** The output of a command, which must succeed. */
  run(command: string): Promise<string>;
}

export async function startSandboxRuntime({ home, files, env }: Machine): Promise<SandboxRuntime> {
  const { SandboxManager } = await import("@anthropic-ai/sandbox-runtime");
  // It puts placeholders in the project during each command, which would give Interlock's watcher work.
  const root = join(home, "peer");
  if (!existsSync(root)) generateProject(root, files, env);
  // Its built-in protections follow the working folder.
  const before = process.cwd();
  process.chdir(root);
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    // Plain paths only. Interlock's patterns match at any depth, but globs would cost the peer a walk each.
    filesystem: {
      denyRead: [home, join(root, ".env")],
      allowRead: [root],
      allowWrite: [root],
      denyWrite: [join(root, ".git"), join(root, ".claude/settings.json")],
    },
    ripgrep: { command: rgPath },
    bwrapPath: bubblewrapProgram(),
    socatPath: existsSync(downloaded("socat")) ? downloaded("socat") : undefined,
  });
  return {
    root,
    async run(command) {
      const wrapped = await SandboxManager.wrapWithSandbox(command);
      try {
        return (await promisify(exec)(wrapped, { cwd: root, env })).stdout;
      } finally {
        SandboxManager.cleanupAfterCommand();
      }
    },
    async [Symbol.asyncDispose]() {
      await SandboxManager.reset();
      process.chdir(before);
    },
  };
}
