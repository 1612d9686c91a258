// The real Claude Code and Codex, each started with an environment built from nothing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { Model, ToolCall } from "./model.ts";

// Claude Code's own `bin` is a stub until its install script has run.
const CLAUDE_CODE = fileURLToPath(import.meta.resolve("@anthropic-ai/claude-code/cli-wrapper.cjs"));
const CODEX = fileURLToPath(import.meta.resolve("@openai/codex/bin/codex.js"));

export interface Engine {
  title: string;
  client: "claude" | "codex";
  /** How this engine's model calls one of Interlock's tools. */
  tool: (name: string, input: object) => ToolCall;
  /** A script for Node, and its arguments. */
  args: (url: string, task: string) => string[];
  env: (url: string) => Record<string, string>;
}

export const claudeCode: Engine = {
  title: "Claude Code",
  client: "claude",
  tool: (name, input) => ({ name: `mcp__interlock__${name}`, input }),
  args: (_url, task) => [CLAUDE_CODE, "--print", task],
  env: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_TELEMETRY: "1",
  }),
};

/** Codex's default model calls tools from JavaScript. */
export const codex: Engine = {
  title: "Codex",
  client: "codex",
  tool: (name, input) => ({
    name: "exec",
    input: `for (const part of (await tools.mcp__interlock__${name}(${JSON.stringify(input)})).content) text(part.text);`,
  }),
  args: (url, task) => [
    CODEX,
    "exec",
    ...[
      'model_provider="scripted"',
      `model_providers.scripted={name="scripted",base_url="${url}/v1",env_key="MODEL_KEY"}`,
      "analytics.enabled=false",
      "feedback.enabled=false",
      "check_for_update_on_startup=false",
      // The list of plugins comes from the network.
      "features.plugins=false",
    ].flatMap((setting) => ["--config", setting]),
    task,
  ],
  env: () => ({ MODEL_KEY: "dummy" }),
};

export const codexWithDirectCalls: Engine = {
  ...codex,
  title: "Codex with a model that calls tools directly",
  tool: (name, input) => ({ namespace: "mcp__interlock", name, input }),
  args: (url, task) => [...codex.args(url, task), "--model", "gpt-5.5"],
};

/** Runs one task to its end. Whatever is left of the engine is ended with the test. */
export async function runEngine(
  engine: Engine,
  model: Model,
  { home, folder, task }: { home: string; folder: string; task: string },
): Promise<{ exitCode: number | null; output: string }> {
  const child = spawn(process.execPath, engine.args(model.url, task), {
    cwd: folder,
    env: { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...engine.env(model.url) },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  onTestFinished(() => {
    if (child.pid && child.exitCode === null && child.signalCode === null)
      process.kill(-child.pid, "SIGKILL");
  });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { exitCode: child.exitCode, output: stdout + stderr };
}
