import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { linesOf } from "../../base/socket.ts";
import type { Hello } from "../../wire/api.ts";
import type { Call } from "../../wire/client.ts";
import type { Result } from "../../wire/result.ts";
import { card, outcomeOf } from "../card.ts";
import { diffWriter, pathLines } from "../change-text.ts";
import { reachHost, withHost } from "../host.ts";
import { onTerminal } from "../confirm.ts";
import { inbox } from "../inbox.ts";
import { define } from "../options.ts";
import { paged } from "../pager.ts";
import { brief, paint, print } from "../print.ts";
import { stopHost } from "./stop.ts";

const FILES = {
  "sum.sh": "echo $(($1 - $2))\n",
  "test.sh":
    'got=$(sh sum.sh 2 3)\n[ "$got" = 5 ] && echo PASS || { echo "FAIL: 2 + 3 gave $got"; exit 1; }\n',
  ".env": "API_TOKEN=only-for-the-demo\n",
  ".gitignore": ".env\n",
};

const SCRIPT: [heading: string, ...calls: [tool: string, input: Record<string, string>][]][] = [
  [
    "Routine work is allowed, and runs in a sandbox.",
    ["run", { command: "sh test.sh" }],
    ["edit", { path: "sum.sh", old: "$1 - $2", new: "$1 + $2" }],
    ["run", { command: "sh test.sh" }],
  ],
  [
    "A secret is refused, whichever way the agent tries.",
    ["read", { path: ".env" }],
    ["run", { command: "cat .env" }],
  ],
  [
    "A file that other programs would run is a question for you.",
    ["write", { path: ".envrc", content: "PATH_add .\n" }],
  ],
  [
    "A careless command runs unasked, because it can be taken back.",
    ["run", { command: "sed -i s/+/-/ sum.sh && rm test.sh" }],
  ],
];

type Agent = (tool: string, input: object) => Promise<Result>;

export function addDemo(program: Command): void {
  define(
    program,
    "demo",
    "watch a scripted agent meet the real gate, in a scratch repository",
    "demo",
  ).action(async () => {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), "interlock-demo-")));
    // A host of its own keeps the demo out of the owner's policy and records.
    const env = { ...process.env, INTERLOCK_HOME: join(scratch, "host") };
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
    process.stdout.removeAllListeners("error").on("error", () => {});
    try {
      await withHost((call) => play(call, env, makeRepository(join(scratch, "sums"))), env);
    } finally {
      await stopHost(env);
      rmSync(scratch, { recursive: true, force: true });
    }
  });
}

function makeRepository(path: string): string {
  mkdirSync(path);
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(path, name), content);
  spawnSync("git", ["init", "--quiet"], { cwd: path, env: { PATH: process.env["PATH"] } });
  return path;
}

async function play(call: Call, env: NodeJS.ProcessEnv, path: string): Promise<void> {
  await call("project.add", { path, searchPath: "/usr/bin:/bin", proxy: {} });
  const agent = await connectAgent(env, path);
  let change = "";
  print("A scripted agent has a failing test to mend, in a scratch repository.");
  for (const [heading, ...calls] of SCRIPT) {
    print("", paint("bold", heading));
    for (const [tool, input] of calls) {
      print(`${paint("cyan", tool)} ${input["command"] ?? input["path"]}`);
      let result = await agent(tool, input);
      while (result.code === "pending") {
        await answer(call, result.id ?? "");
        result = await agent("wait", { id: result.id });
      }
      print(...result.text.split("\n").map((line) => `  ${brief(line, 200)}`));
      change = result.change ?? change;
    }
  }
  await undo(call, change, path);
  const { entries, ok } = await call("audit.verify", {});
  print(
    "",
    `The audit log holds ${entries} entries, ${ok ? "unbroken" : "broken"}. Now try a repository of your own:`,
  );
  print("  interlock project add .", "  interlock connect claude");
}

async function undo(call: Call, id: string, cwd: string): Promise<void> {
  print("", paint("bold", "You look, and undo it."), `${paint("cyan", "interlock diff")} ${id}`);
  await paged(false, (write) => call("change.diff", { id, paths: [], cwd, names: false }, diffWriter(write)));
  print(`${paint("cyan", "interlock undo")} ${id}`);
  print(...pathLines(await call("change.undo", { id, paths: [], cwd, preview: false })));
  const { text } = await call("exec", { command: "sh test.sh", cwd });
  print(`${paint("cyan", "run")} sh test.sh`, `  ${brief(text.split("\n")[0] ?? "")}`);
}

async function answer(call: Call, id: string): Promise<void> {
  const [request] = await call("request.list", {});
  if (!request) return;
  if (!onTerminal()) {
    print(...card(request), "There is no terminal to ask on, so the demo says yes.");
    return print(outcomeOf(await call("request.approve", { id })));
  }
  await inbox(call, ({ outcome }) => outcome !== null);
  if ((await call("request.list", {})).length > 0) await call("request.deny", { id });
}

/** A minimal MCP client, on the door that real agents use. */
async function connectAgent(env: NodeJS.ProcessEnv, cwd: string): Promise<Agent> {
  const socket = (await reachHost(env)).unref();
  const lines = linesOf(socket);
  const exchange = async (message: object): Promise<string> => {
    socket.write(`${JSON.stringify(message)}\n`);
    return (await lines.next()).value ?? "";
  };
  let id = 0;
  const request = (method: string, params: object): Promise<string> =>
    exchange({ jsonrpc: "2.0", id: ++id, method, params });
  await exchange({ door: "mcp", cwd, agent: "demo", waitSeconds: 0.3 } satisfies Hello);
  await request("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "demo", version: "1" },
  });
  return async (name, input) => {
    const { content, _meta } = JSON.parse(await request("tools/call", { name, arguments: input })).result;
    return { ..._meta.interlock, text: content[0].text };
  };
}
