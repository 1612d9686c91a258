import fs from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { createWorld } from "./support/world.ts";

test("every verdict and outcome is there, newest first, and can be filtered and followed", async () => {
  const world = await createWorld({ a: "" });
  const following = world.start("audit", "--follow", "--json", "--event", "deny");
  const { call } = await world.agent();
  await call("read", { path: "a" });
  await call("read", { path: ".env" });
  await world.cli("exec", "--", "exit 3");

  expect(await world.json("audit", "--project", "app")).toMatchObject([
    { event: "outcome", agent: "exec", code: "ok", exitCode: 3 },
    { event: "verdict", tool: "run", summary: "exit 3", verdict: "allow" },
    { event: "outcome", code: "not_authorized" },
    { event: "verdict", tool: "read", summary: ".env", verdict: "deny", rule: "read(.env)" },
    { event: "outcome", code: "ok" },
    { event: "verdict", agent: "tester", summary: "a", verdict: "allow" },
    { event: "policy", id: 1 },
  ]);
  const counts = [
    ["--agent", "exec"],
    ["--project", "other"],
    ["--since", "1h"],
    ["--since", "2999-01-01"],
    ["--limit", "3"],
  ];
  expect(
    await Promise.all(counts.map(async (filter) => (await world.json("audit", ...filter)).length)),
  ).toEqual([2, 0, 7, 0, 3]);
  await call("read", { path: "id_rsa" });
  await expect.poll(() => following.seen.stdout.match(/(?<="summary":")[^"]+/g)).toEqual([".env", "id_rsa"]);
});

test("the audit log masks secrets and holds no content, and the host's log holds no input at all", async () => {
  const world = await createWorld({ a: "content-that-was-read" });
  await world.cli("up", "--verbose");
  await world.json("project", "env", "DEPLOY=set-by-the-owner");
  const { call, run } = await world.agent();
  await call("read", { path: "a" });
  await call("write", { path: "b", content: "content-that-was-written" });
  await run("API_TOKEN=typed-by-the-agent echo set-by-the-owner plain-word");

  const audit = JSON.stringify(await world.json("audit"));
  expect(audit).toContain("API_TOKEN=[masked] echo [masked] plain-word");
  expect(audit).not.toMatch(/content-that|by-the-/);
  const log = fs.readFileSync(`${world.state}/host.log`, "utf8");
  expect(
    log
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toContainEqual(expect.objectContaining({ level: "debug", tool: "run" }));
  expect(log).not.toMatch(/content-that|by-the-|plain-word/);

  await world.cli("up", "--quiet");
  await call("read", { path: ".env" });
  expect(fs.readFileSync(`${world.state}/host.log`, "utf8")).toBe(log);
});

test.each([
  ["Entry 2 was changed", "UPDATE audit SET entry = replace(entry, 'deny', 'allow') WHERE id = 2"],
  ["entry 3 is missing", "DELETE FROM audit WHERE id = 3"],
  ["entry 1 is missing", "DELETE FROM audit WHERE id = 1"],
  ["entries 4 to 5 are missing", "DELETE FROM audit WHERE id > 3"],
  ["entries 1 to 5 are missing", "DELETE FROM audit"],
  ["anchor was lost", "DELETE FROM audit WHERE id > 3", "audit.anchor"],
  ["anchor was lost", "DELETE FROM audit", "audit.anchor"],
])("verify says %j, also after more calls", async (problem, sql, removed = "") => {
  const world = await createWorld();
  const { call } = await world.agent();
  for (const path of [".env", "id_rsa"]) await call("read", { path });
  expect(await world.json("audit", "verify")).toMatchObject({ ok: true, entries: 5 });
  await world.cli("stop");

  using database = new DatabaseSync(`${world.state}/host.db`);
  database.exec(sql);
  if (removed) fs.rmSync(`${world.state}/${removed}`);
  expect(await world.cli("audit", "verify")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(problem),
  });
  await call("read", { path: ".env" });
  expect(await world.cli("audit", "verify")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(problem),
  });
});
