// A scratch machine for one test: its own home, its own host, and one project called "app".
import { execFile, execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished } from "vitest";
import { cacheFolder } from "../../bin/runtime.js";

export const launcher = fileURLToPath(new URL("../../bin/interlock.js", import.meta.url));

export function scratchFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "interlock-test-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(root, files) {
  for (const [name, content] of Object.entries<any>(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), content);
  }
}

/** Every file under a folder, with its content, read without the product's help. */
export function snapshot(root) {
  const files = fs.readdirSync(root, { recursive: true, withFileTypes: true }).map((entry) => {
    const file = path.join(entry.parentPath, entry.name);
    return [path.relative(root, file), entry.isFile() ? fs.readFileSync(file, "latin1") : null];
  });
  return Object.fromEntries(files);
}

/** The kind, mode, link target and hash of everything under a folder, as `find` sees it. */
export function scan(root, prune = "-false") {
  const find = `find . -mindepth 1 ${prune} -prune -o`;
  const script = `${find} -printf '%p %y %m %l\\n'; ${find} -type f -exec sha256sum {} +`;
  return execFileSync("sh", ["-c", script], { cwd: root, encoding: "latin1", maxBuffer: 1 << 28 })
    .split("\n")
    .toSorted();
}

export function isAlive(pid) {
  try {
    return !/^State:\s+Z/m.test(fs.readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** The ids of the processes whose command line holds `marker`. */
export function processesWith(marker) {
  return fs.readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(marker);
    } catch {
      return false;
    }
  });
}

/** The folders and the environment, with no host and no project yet. */
export function scratchMachine(files = {}) {
  const base = scratchFolder();
  const home = path.join(base, "home");
  const root = path.join(home, "code", "app");
  const state = path.join(base, "state");
  fs.mkdirSync(root, { recursive: true });
  writeFiles(root, files);
  writeFiles(home, { ".gitconfig": "[user]\nname = Test Owner\nemail = owner@example.com\n" });
  writeFiles(state, { "policy.yaml": "version: 1\nnotify: false\n" });
  const env = {
    PATH: `${path.dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    INTERLOCK_HOME: state,
    XDG_CACHE_HOME: path.dirname(cacheFolder()),
  };
  return {
    base,
    home,
    root,
    state,
    env,
    policyFile: path.join(state, "policy.yaml"),
    path: (name) => path.join(root, name),
    read: (name) => fs.readFileSync(path.join(root, name), "utf8"),
    exists: (name) => fs.existsSync(path.join(root, name)),
    write: (more) => writeFiles(root, more),
    git: (...args) => execFileSync("git", args, { cwd: root, env, encoding: "utf8", stdio: "pipe" }),
  };
}

/** `add: false` leaves the project to the test. The host is stopped when the test ends. */
export async function createWorld(files = {}, { add = true, grants = "read,write" } = {}) {
  const machine = scratchMachine(files);
  const { root, env } = machine;

  /** Runs the real command, in the project's folder unless told otherwise. */
  function run(args, options: any = {}): Promise<{ code: number; stdout: string; stderr: string }> {
    return new Promise((resolve) => {
      const settings = { cwd: options.cwd ?? root, env: { ...env, ...options.env }, maxBuffer: 1 << 28 };
      const child = execFile(process.execPath, [launcher, ...args], settings, (error, stdout, stderr) =>
        resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
      );
      child.stdin?.on("error", () => {}).end(options.input);
    });
  }
  const cli = (...args) => run(args);

  /** Runs a command that must succeed, with --json. */
  async function json(...args) {
    const { code, stdout, stderr } = await run([args[0], ...args.slice(1), "--json"]);
    if (code !== 0) throw new Error(`interlock ${args.join(" ")}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Starts a command that keeps running, and gathers what it prints. */
  function start(...args) {
    const child = spawn(process.execPath, [launcher, ...args], { cwd: root, env });
    const seen = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) child[stream].on("data", (chunk) => (seen[stream] += chunk));
    onTestFinished(() => void child.kill("SIGKILL"));
    return { child, seen, exited: new Promise((resolve) => child.on("close", resolve)) };
  }

  /** A real MCP client on `interlock mcp`. `call` gives `_meta.interlock` and the text. */
  async function agent({ name = "tester", wait = 20, project = "app", modern = true } = {}) {
    const client = new Client(
      { name, version: "1" },
      { versionNegotiation: { mode: modern ? "auto" : "legacy" } },
    );
    const args = [launcher, "mcp", "--project", project, "--agent", name, "--wait", String(wait)];
    await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
    onTestFinished(() => client.close());
    // The newer revision has no handshake, so only an answer shows that the bridge has reached its host.
    await client.listTools();
    async function call(tool, input, options?) {
      const raw: any = await client.callTool({ name: tool, arguments: input }, options);
      return { ...raw._meta.interlock, text: raw.content[0].text, raw };
    }
    /** Collects a pending call, however many waits that takes. */
    async function result(id) {
      for (;;) {
        const latest = await call("wait", { id });
        if (latest.code !== "pending") return latest;
      }
    }
    return { client, call, result, run: (command, more = {}) => call("run", { command, ...more }) };
  }

  async function nextRequest() {
    let requests: any[] = [];
    await expect.poll(async () => (requests = await json("approvals")).length).toBeGreaterThan(0);
    return requests[0];
  }

  async function killHost() {
    const { pid } = await json("status");
    process.kill(pid, "SIGKILL");
    await expect.poll(() => isAlive(pid)).toBe(false);
  }

  onTestFinished(async () => {
    await run(["stop"], { cwd: "/" });
  });
  if (add) await json("project", "add", root, "--grant", grants);
  return { ...machine, run, cli, json, start, agent, nextRequest, killHost };
}
