import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { installed } from "../src/base/installation.ts";
import { createWorld, processesWith, scan, snapshot } from "./support/world.ts";

const BEFORE = { a: "one\n", gone: "two\n", linked: "a long line that gets shorter\n", moved: "three\n" };
const PATCH = `*** Begin Patch
*** Update File: a
@@
-one
+1
*** Add File: new/deep/file
+new
*** Update File: linked
@@
-a long line that gets shorter
+short now
*** Delete File: gone
*** Update File: moved
*** Move to: new/moved
*** End Patch`;
const STATES = {
  before: { ...BEFORE, twin: BEFORE.linked },
  after: {
    a: "1\n",
    linked: "short now\n",
    twin: "short now\n",
    new: null,
    "new/deep": null,
    "new/deep/file": "new\n",
    "new/moved": "three\n",
  },
};

async function faultyWorld() {
  const world = await createWorld();
  const plan = `${world.base}/plan`;
  async function startFaultyHost() {
    await world.cli("stop");
    const args = ["--import", installed("test/support/fault.js"), installed("dist/host.js")];
    const host = spawn(process.execPath, args, { env: { ...world.env, FAULT_PLAN: plan }, stdio: "ignore" });
    onTestFinished(() => void host.kill("SIGKILL"));
    await expect.poll(() => fs.existsSync(`${world.state}/run/host.sock`)).toBe(true);
    expect((await world.json("status")).pid).toBe(host.pid);
    return host;
  }
  function reset() {
    for (const name of fs.readdirSync(world.root)) fs.rmSync(world.path(name), { recursive: true });
    world.write(BEFORE);
    fs.linkSync(world.path("linked"), world.path("twin"));
  }
  return { ...world, plan, startFaultyHost, reset };
}

test(
  "kill -9 at any write of a patch leaves the files before or after, and the agent is told the truth",
  { timeout: 240_000 },
  async () => {
    const world = await faultyWorld();
    const { call } = await world.agent();
    const told = new Set();
    for (let at = 1; !fs.existsSync(world.plan); at++) {
      await world.startFaultyHost();
      world.reset();
      fs.writeFileSync(world.plan, `kill ${at}`);
      const { code, text } = await call("patch", { patch: PATCH });
      const state = code === "ok" || text.includes("holds its new content") ? "after" : "before";
      expect(snapshot(world.root), `write ${at}: ${text}`).toEqual(STATES[state]);
      told.add(`${code} ${state}`);
    }
    expect(told).toEqual(new Set(["ok after", "outcome_unknown before", "outcome_unknown after"]));
    fs.rmSync(world.plan);
    expect(await world.json("audit", "verify")).toMatchObject({ ok: true });
  },
);

test.each(["undo", "restore"])(
  "kill -9 at any write of an owner's %s leaves the files before or after, and the history true",
  { timeout: 240_000 },
  async (verb) => {
    const world = await faultyWorld();
    world.reset();
    world.write({ "old/deep/file": "old\n", swap: "a file\n" });
    fs.symlinkSync("a", world.path("link"));
    const start = scan(world.root);
    const checkpoint = await world.json("checkpoint");
    const line =
      "echo 1 > a; echo x > linked; rm -r old link swap; mkdir -p swap/in; touch swap/in/it; chmod 755 moved";
    const { change } = JSON.parse((await world.cli("exec", "--json", "--", line)).stdout);
    const changed = scan(world.root);

    const seen = new Set();
    for (let at = 1; !fs.existsSync(world.plan); at++) {
      await world.startFaultyHost();
      fs.writeFileSync(world.plan, `kill ${at}`);
      const { code } = await world.cli(verb, verb === "undo" ? change : checkpoint.id);
      const pending = fs.existsSync(world.plan);
      fs.rmSync(world.plan, { force: true });
      const [newest] = await world.json("changes");
      const done = newest.agent === "(owner)" && newest.tool === verb && !seen.has(newest.id);
      expect(scan(world.root), `write ${at}`).toEqual(done ? start : changed);
      seen.add(`${code} ${done}`);
      if (done) seen.add((await world.json("undo", newest.id)).id);
      if (pending) break;
    }
    expect([...seen].filter((each) => String(each).includes(" "))).toEqual(["1 false", "1 true", "0 true"]);
  },
);

test("a full disk at any write of a patch leaves the files before or after, as the result says", async () => {
  const world = await faultyWorld();
  await world.startFaultyHost();
  const { call } = await world.agent();
  let failures = 0;
  for (let at = 1; !fs.existsSync(world.plan); at++) {
    world.reset();
    fs.writeFileSync(world.plan, `full ${at}`);
    const { code, text } = await call("patch", { patch: PATCH });
    expect(snapshot(world.root), `write ${at}: ${text}`).toEqual(STATES[code === "ok" ? "after" : "before"]);
    if (code === "unavailable" && /disk is full[^]*Nothing was changed/.test(text)) failures++;
  }
  fs.rmSync(world.plan);
  expect(failures).toBeGreaterThan(12);
});

test("recovery leaves alone a file that the owner has changed since the crash", async () => {
  const world = await faultyWorld();
  const host = await world.startFaultyHost();
  world.reset();
  const bridge = world.start("mcp");
  const send = (id, method, params) =>
    bridge.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  send(1, "initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  });
  await expect.poll(() => bridge.seen.stdout).toContain("serverInfo");
  host.kill("SIGSTOP");
  send(2, "tools/call", { name: "patch", arguments: { patch: PATCH } });
  bridge.child.stdin.end();
  await new Promise((resolve) => setTimeout(resolve, 300));
  bridge.child.kill("SIGKILL");
  fs.writeFileSync(world.plan, "kill 2 renameSync");
  host.kill("SIGCONT");
  await once(host, "exit");

  expect(world.read("a")).toBe("1\n");
  world.write({ a: "the owner's\n" });
  await world.json("status");
  expect(snapshot(world.root)).toEqual({ ...STATES.before, a: "the owner's\n" });
});

test("what cannot be recorded does not happen", async () => {
  const world = await createWorld({ a: "old" });
  const { call, run } = await world.agent();
  await run("true");
  const { pid } = await world.json("status");
  execFileSync("prlimit", [`--pid=${pid}`, "--fsize=4096:unlimited"]);
  const results = [
    await call("write", { path: "a", content: "new" }),
    await run("echo new > a"),
    await call("read", { path: "a" }),
  ];
  expect(results.map(({ code }) => code)).toEqual(["unavailable", "unavailable", "unavailable"]);
  expect((await world.cli("rule", "add", "allow", "net(example.com)")).code).toBe(1);
  expect([world.read("a"), fs.readFileSync(world.policyFile, "utf8").includes("example")]).toEqual([
    "old",
    false,
  ]);

  execFileSync("prlimit", [`--pid=${pid}`, "--fsize=unlimited"]);
  expect((await call("write", { path: "a", content: "new" })).code).toBe("ok");
  expect(await world.json("audit", "verify")).toMatchObject({ ok: true });
});

test("a command that a crash cuts off dies with the host, is unknown, and never runs again", async () => {
  const world = await createWorld();
  const { run } = await world.agent();
  const marker = `${process.pid}.5${Date.now()}`;
  const running = run(`echo ran >> count; setsid sleep ${marker} & sleep ${marker}`);
  await expect.poll(() => world.exists("count")).toBe(true);
  await world.killHost();
  expect((await running).code).toBe("outcome_unknown");
  expect(world.read("count")).toBe("ran\n");
  await expect.poll(() => processesWith(marker)).toEqual([]);
});

test("what a command did before a crash is recorded and vetted by the next host", async () => {
  const world = await createWorld({ a: "old\n", b: "old\n" });
  const { run, call } = await world.agent();
  const running = run("echo new > a; rm b; echo {} > .mcp.json; sleep 60");
  await expect.poll(() => world.exists(".mcp.json")).toBe(true);
  await world.killHost();
  const { code, change, text } = await running;
  expect([code, world.exists(".mcp.json")]).toEqual(["outcome_unknown", false]);
  expect(text).toContain("Set aside");
  expect((await call("undo", { id: change })).code).toBe("ok");
  expect(snapshot(world.root)).toEqual({ a: "old\n", b: "old\n" });
});

test("a protected file is made harmless even when the disk is too full to record it", async () => {
  const world = await createWorld();
  const { run } = await world.agent();
  const { pid } = await world.json("status");
  const running = run("echo {} > .mcp.json; until [ -e go ]; do sleep 0.02; done");
  await expect.poll(() => world.exists(".mcp.json")).toBe(true);
  execFileSync("prlimit", [`--pid=${pid}`, "--fsize=4096:unlimited"]);
  world.write({ go: "" });
  expect((await running).text).toMatch(/not recorded yet[^]*could not be vetted/);
  expect(world.exists(".mcp.json")).toBe(false);
  execFileSync("prlimit", [`--pid=${pid}`, "--fsize=unlimited"]);
  await expect.poll(async () => (await world.json("changes"))[0]?.running).toBe(false);
});
