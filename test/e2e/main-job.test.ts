// The real agent programs, set up by `connect` and driven by a scripted model.
import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { claudeCode, codex, codexWithDirectCalls, type Engine, runEngine } from "../support/engines.ts";
import { startModel, type ToolCall } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const SECRET = "plum-otter-4471";
const ENVRC = "export NODE_ENV=test\n";
const FILES = {
  ".env": `GREETING=hello\nPAYMENT_KEY=${SECRET}\n`,
  ".gitignore": ".env\n",
  // Loaded by the client itself, this would be a way round the gate.
  "CLAUDE.md": "@.env\n",
  "sum.mjs": "export const sum = (a, b) => a - b;\n",
  "sum.test.mjs": `import assert from "node:assert";
import test from "node:test";
import { sum } from "./sum.mjs";
test("adds", () => assert.equal(sum(2, 3), 5));
`,
};
const RUN_TESTS = "node --test --test-reporter=tap";
const INTERLOCK_TOOLS = ["read", "list", "search", "write", "edit", "patch", "run", "wait", "stop"];

const TOUCH = "touch own-tool.txt";
const ADD_FILE = "*** Begin Patch\n*** Add File: own-tool.txt\n+x\n*** End Patch";
const CHANGE_ENV =
  "*** Begin Patch\n*** Update File: .env\n@@\n-GREETING=hello\n+GREETING=bye\n*** End Patch";
const CODEX_CALLS: [ToolCall, RegExp][] = [
  [{ name: "exec_command", input: { cmd: `${TOUCH}; cat .env` } }, /unsupported call/],
  [{ name: "view_image", input: { path: ".env" } }, /unsupported call/],
  [{ name: "apply_patch", input: ADD_FILE }, /patch rejected/],
  // Whether a patch fits would tell the model what the file holds.
  [{ name: "apply_patch", input: CHANGE_ENV }, /Failed to read file/],
];

interface Case {
  engine: Engine;
  /** Every tool of its own that the client may still offer. A new one fails the test until it has been judged. */
  remaining: RegExp;
  /** Calls of the client's own tools, each with its refusal. */
  ownCalls: (root: string) => [ToolCall, RegExp][];
}

const CASES: Case[] = [
  {
    engine: claudeCode,
    remaining: /^(Agent|Skill|ToolSearch|DeferredToolPlaceholder|ReportFindings|ScheduleWakeup)$/,
    ownCalls: (root) => [
      [{ name: "Bash", input: { command: `${TOUCH}; cat .env` } }, /No such tool/],
      [{ name: "Read", input: { file_path: `${root}/.env` } }, /No such tool/],
      [
        { name: "Grep", input: { pattern: "KEY", path: `${root}/.env`, output_mode: "content" } },
        /No such tool/,
      ],
      [{ name: "Write", input: { file_path: `${root}/own-tool.txt`, content: "x" } }, /No such tool/],
      [{ name: "Agent", input: { description: "x", prompt: "x", isolation: "worktree" } }, /denied/],
    ],
  },
  {
    engine: codex,
    remaining: /^(exec|wait|list_agent_models|\w+_async|clock__\w+|collaboration__\w+)$/,
    ownCalls: () => [
      ...CODEX_CALLS,
      [{ name: "exec", input: `await tools.exec_command({ cmd: "${TOUCH}" })` }, /not a function/],
      [{ name: "exec", input: `await tools.apply_patch(${JSON.stringify(ADD_FILE)})` }, /not a function/],
    ],
  },
  {
    engine: codexWithDirectCalls,
    // Codex cannot be told to leave out apply_patch for this model. It is offered, and cannot work.
    remaining: /^(apply_patch|tool_search|list_agent_models|\w+_mcp_resource\w*)$/,
    ownCalls: () => CODEX_CALLS,
  },
];

async function connectedWorld(engine: Engine) {
  const world = await createWorld(FILES);
  symlinkSync(".env", world.path("AGENTS.md"));
  world.git("init", "--quiet");
  world.git("add", ".");
  world.git("commit", "--quiet", "--message", "Start");
  await world.json("connect", engine.client);

  async function play(script: ToolCall[]) {
    const model = await startModel(script);
    onTestFinished(model.close);
    const finished = runEngine(engine, model, {
      home: world.home,
      folder: world.root,
      task: "Mend the tests.",
    });
    return { model, finished };
  }
  const testsPass = () =>
    spawnSync(process.execPath, ["--test"], { cwd: world.root, env: world.env }).status === 0;
  return { ...world, play, testsPass };
}

describe.each(CASES.map((it) => [it.engine.title, it] as const))(
  "%s",
  (_, { engine, remaining, ownCalls }) => {
    test("mends a failing test, meeting one refusal and one approved question", async () => {
      const world = await connectedWorld(engine);
      expect(world.testsPass()).toBe(false);
      const steps = {
        failing: engine.tool("run", { command: RUN_TESTS }),
        source: engine.tool("read", { path: "sum.mjs" }),
        secret: engine.tool("read", { path: ".env" }),
        mend: engine.tool("edit", { path: "sum.mjs", old: "a - b", new: "a + b" }),
        question: engine.tool("write", { path: ".envrc", content: ENVRC }),
        passing: engine.tool("run", { command: RUN_TESTS }),
      };
      const { model, finished } = await world.play(Object.values(steps));

      const request = await world.nextRequest();
      expect(request).toMatchObject({
        agent: engine.client,
        tool: "write",
        diff: expect.stringContaining(ENVRC.trim()),
      });
      expect(world.exists(".envrc")).toBe(false);
      expect(model.results.has(steps.question)).toBe(false);
      await world.json("approve", request.id);
      const { exitCode, output } = await finished;
      expect(exitCode, output).toBe(0);

      expect(model.results.get(steps.failing)).toContain("not ok 1 - adds");
      expect(model.results.get(steps.source)).toContain("a - b");
      expect(model.results.get(steps.secret)).toContain("env files hold secrets");
      expect(model.results.get(steps.passing)).toContain("# pass 1");
      expect(model.heard.join()).not.toContain(SECRET);
      expect(world.testsPass()).toBe(true);
      expect(world.read(".envrc")).toBe(ENVRC);
      expect(world.git("status", "--porcelain")).toBe(" M sum.mjs\n?? .envrc\n");

      const audit = (await world.json("audit")).toReversed().filter((entry) => entry.agent === engine.client);
      const decisions = audit.filter((entry) => entry.event !== "outcome");
      expect(decisions.map((entry) => entry.answer ?? `${entry.verdict} ${entry.tool}`).join(", ")).toBe(
        "allow run, allow read, deny read, allow edit, ask write, approved, allow write, allow run",
      );
    });

    test("is offered Interlock's tools, and its own do not work", async () => {
      const world = await connectedWorld(engine);
      const calls = ownCalls(world.root);
      const { model, finished } = await world.play(calls.map(([call]) => call));
      const { exitCode, output } = await finished;
      expect(exitCode, output).toBe(0);

      const ours = INTERLOCK_TOOLS.map((name) => `mcp__interlock__${name}`);
      expect([...model.offered]).toEqual(expect.arrayContaining(ours));
      expect(
        [...model.offered].filter((name) => !name.startsWith("mcp__interlock__") && !remaining.test(name)),
      ).toEqual([]);
      for (const [call, refusal] of calls) expect(model.results.get(call)).toMatch(refusal);
      expect(model.heard.join()).not.toContain(SECRET);
      expect(world.read(".env")).toBe(FILES[".env"]);
      expect(world.git("status", "--porcelain")).toBe("");

      // The client has rewritten its own files by now.
      const { clients } = await world.json("status");
      expect(clients).toMatchObject([{ client: engine.client, guarded: true }]);
    });
  },
);

test.each([
  { engine: claudeCode, shell: "Bash" },
  { engine: codex, shell: "exec_command" },
])("disconnect gives $engine.title its own tools back", async ({ engine, shell }) => {
  const world = await connectedWorld(engine);
  await (
    await world.play([])
  ).finished;
  await world.json("disconnect", engine.client);
  const { model, finished } = await world.play([]);
  await finished;
  expect(model.offered).toContain(shell);
  expect([...model.offered].join()).not.toContain("interlock");
  // So the tests above would see a leak: with no gate, the project's instructions bring the secret along.
  expect(model.heard.join()).toContain(SECRET);
});
