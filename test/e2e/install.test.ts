// Installs the package as the README says, on the oldest Node at hand, and uses the installed copy.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { scratchMachine, writeFiles } from "../support/world.ts";

const INSTALL_MS = 300_000;
const execute = promisify(execFile);
const checkout = fileURLToPath(new URL("../..", import.meta.url));
const node = await usersNode();

/** npm keeps its own configuration, but nothing that `npm test` added for this checkout. */
const npmEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOfThisRun(name))),
  PATH: [path.dirname(node), ...searchPath().filter((folder) => !folder.includes("node_modules"))].join(":"),
};

function isOfThisRun(name) {
  return /^(npm_(?!config_)|npm_config_(local_|global_)?prefix$|NODE_ENV$|GIT_(DIR|INDEX_FILE)$)/.test(name);
}

function searchPath() {
  return (process.env.PATH ?? "").split(path.delimiter);
}

/** A Node that Interlock supports but must relaunch from, or the current one if there is none. */
async function usersNode() {
  const candidates = [process.env.npm_node_execpath, ...searchPath().map((dir) => path.join(dir, "node"))];
  for (const candidate of candidates) {
    if (!candidate || !fs.existsSync(candidate)) continue;
    const { stdout } = await execute(candidate, ["--version"]).catch(() => ({ stdout: "" }));
    if (/^v2[0-3]\./.test(stdout)) return candidate;
  }
  return process.execPath;
}

/** A machine with a project, and a copy of the working tree as a fresh clone would have it. */
async function machineWithSource() {
  const machine = scratchMachine({ "note.txt": "hello\n", ".env": "TOKEN=hunter2\n" });
  const source = path.join(machine.base, "source");
  const prefix = path.join(machine.base, "prefix");
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const name of (await execute("git", listing, { cwd: checkout })).stdout.split("\0")) {
    const file = path.join(checkout, name);
    if (name && fs.existsSync(file)) fs.cpSync(file, path.join(source, name));
  }
  const env = { ...machine.env, PATH: `${prefix}/bin:${path.dirname(node)}:/usr/local/bin:/usr/bin:/bin` };
  const npm = (cwd, ...args) => execute("npm", args, { cwd, env: npmEnv });
  const install = (...args) =>
    npm(machine.base, "install", "--global", "--prefix", prefix, "--prefer-offline", "--no-audit", ...args);
  return { ...machine, source, prefix, env, npm, install };
}

async function useInstalledCopy({ root, env, source, prefix, read }) {
  fs.rmSync(source, { recursive: true });
  const command = path.join(prefix, "bin", "interlock");
  const interlock = (...args) => execute(command, args, { cwd: root, env });
  onTestFinished(async () => {
    await interlock("stop");
  });

  await interlock("project", "add", ".");
  // With no host running, the bridge has to find Node 24 by itself.
  await interlock("stop");
  const client = new Client({ name: "tester", version: "1" });
  await client.connect(new StdioClientTransport({ command, args: ["mcp", "--project", "app"], env }));
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const search = await client.callTool({ name: "search", arguments: { pattern: "hello" } });

  const { stdout } = await interlock("exec", "--", "cat note.txt .env; echo made > made.txt");
  return {
    tools: tools.map(({ name }) => name),
    found: search.content[0],
    stdout,
    made: read("made.txt"),
    audit: (await interlock("audit")).stdout,
  };
}

const WORKING = {
  tools: expect.arrayContaining(["read", "list", "search", "write", "edit", "patch", "run", "wait", "stop"]),
  found: { type: "text", text: "note.txt:1:hello" },
  stdout: expect.stringMatching(/^hello\n(?!.*hunter2)/s),
  made: "made\n",
  audit: expect.stringContaining("cat note.txt"),
};

test("installed from npm pack, it runs a command through the gate", { timeout: INSTALL_MS }, async () => {
  const machine = await machineWithSource();
  const { base, source, prefix } = machine;
  // With the build's tools in reach, packing installs nothing, so these are only read.
  fs.symlinkSync(path.join(checkout, "node_modules"), path.join(source, "node_modules"));
  expect(fs.existsSync(path.join(source, "node_modules/.bin/tsdown"))).toBe(true);
  writeFiles(source, { "dist/earlier-0123abcd.js": "" });

  const { stdout } = await machine.npm(source, "pack", "--silent", "--pack-destination", base);
  await machine.install(path.join(base, stdout.trim()));

  expect(await useInstalledCopy(machine)).toEqual(WORKING);
  const dist = path.join(prefix, "lib/node_modules/interlock-gateway/dist");
  expect(fs.readdirSync(dist)).not.toContain("earlier-0123abcd.js");
});

test("installed from a git URL, it runs a command through the gate", { timeout: INSTALL_MS }, async () => {
  const machine = await machineWithSource();
  const git = (...args) => execute("git", args, { cwd: machine.source, env: machine.env });
  await git("init");
  await git("add", "--all");
  await git("commit", "--message", "Begin");

  await machine.install("--install-links", `git+${pathToFileURL(machine.source).href}`);

  expect(await useInstalledCopy(machine)).toEqual(WORKING);
});

test.for(["status", "mcp"])("before any set-up, %s says what to run", async (verb) => {
  const { source, root, env } = await machineWithSource();
  const launched = execute(node, [path.join(source, "bin/interlock.js"), verb], { cwd: root, env });
  await expect(launched).rejects.toMatchObject({
    code: 1,
    stdout: "",
    stderr: `Interlock is not set up yet.\nIn ${source}/, run: npm run setup\n`,
  });
});

test("a rebuild leaves the files that a running process may yet load", async () => {
  const { source, npm } = await machineWithSource();
  fs.symlinkSync(path.join(checkout, "node_modules"), path.join(source, "node_modules"));
  expect(fs.existsSync(path.join(source, "node_modules/.bin/tsdown"))).toBe(true);
  writeFiles(source, { "dist/recent-0123abcd.js": "", "dist/ancient-0123abcd.js": "" });
  fs.utimesSync(path.join(source, "dist/ancient-0123abcd.js"), 0, 0);

  await npm(source, "run", "prepare");

  const files = fs.readdirSync(path.join(source, "dist"));
  expect(files).toEqual(expect.arrayContaining(["cli.js", "recent-0123abcd.js"]));
  expect(files.filter((name) => /^(ancient|\.build)/.test(name))).toEqual([]);
});
