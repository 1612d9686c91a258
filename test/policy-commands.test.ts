import fs from "node:fs";
import { expect, test } from "vitest";
import { createWorld } from "./support/world.ts";

test("the top folder, the home folder and Interlock's own are no projects", async () => {
  const world = await createWorld({ file: "" }, { add: false });
  fs.symlinkSync(world.home, world.path("link"));
  for (const path of ["/", world.home, `${world.home}/`, world.base, "link", world.state, "file", "absent"]) {
    expect((await world.cli("project", "add", path)).code, path).toBe(1);
  }
  expect(await world.json("project", "list")).toEqual([]);
});

test("a project added through a link works, and does not move with the link", async () => {
  const world = await createWorld({ a: "here" }, { add: false });
  fs.symlinkSync(world.root, `${world.base}/link`);
  expect(await world.json("project", "add", `${world.base}/link`)).toMatchObject({
    name: "app",
    path: world.root,
    grants: ["read", "write"],
  });
  const { call } = await world.agent();
  expect((await call("read", { path: `${world.base}/link/a` })).text).toBe("here");
  expect((await world.run(["exec", "--", "cat a"], { cwd: `${world.base}/link` })).stdout).toBe("here");

  fs.renameSync(world.root, `${world.root}-old`);
  fs.symlinkSync(world.home, world.root);
  expect((await call("read", { path: ".gitconfig" })).code).toBe("unavailable");
});

test("a change counts from the next call on an open connection", async () => {
  const world = await createWorld({ a: "old" });
  const [one, two] = [await world.agent({ name: "one" }), await world.agent({ name: "two" })];
  const codes = () =>
    Promise.all(
      [one, two].map(async ({ call }) => (await call("write", { path: "a", content: "new" })).code),
    );

  await world.json("project", "revoke", "app", "write");
  expect([await codes(), world.read("a")]).toEqual([["not_authorized", "not_authorized"], "old"]);
  await world.json("project", "grant", "app", "write");
  const { id } = await world.json("rule", "add", "deny", "tool(write)", "--agent", "two");
  expect(await codes()).toEqual(["ok", "not_authorized"]);
  await world.json("rule", "rm", id);
  expect(await codes()).toEqual(["ok", "ok"]);
  await world.json("project", "rm", "app");
  expect(await codes()).toEqual(["not_found", "not_found"]);
});

test("a broken policy refuses every call, with its line, until it is mended", async () => {
  const world = await createWorld({ a: "old" });
  const sound = fs.readFileSync(world.policyFile, "utf8");
  fs.writeFileSync(world.policyFile, `rules:\n  - deny: raed(a)\n${sound}`);
  const { call } = await world.agent();
  expect(await call("write", { path: "a", content: "new" })).toMatchObject({
    code: "unavailable",
    text: expect.stringContaining("line 2"),
  });
  for (const args of [
    ["exec", "--", "echo new > a"],
    ["rule", "add", "deny", "read(b)"],
    ["check", "--", "ls"],
  ]) {
    expect(await world.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining("line 2") });
  }
  expect((await world.json("status")).policyError).toContain("line 2");

  fs.writeFileSync(world.policyFile, sound);
  fs.chmodSync(world.policyFile, 0o666);
  expect((await call("read", { path: "a" })).text).toContain("other users");
  await world.json("doctor", "--fix");
  expect((await call("read", { path: "a" })).text).toBe("old");
});

test.each<any>([
  ["plainly", (text) => text],
  ["with a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
])("a policy written by hand, %s, works and keeps its comments", async (_, save) => {
  const world = await createWorld({ a: "" }, { add: false });
  const lines = [
    "# top",
    "version: 1",
    "",
    "rules:",
    "  # why",
    "  - deny: read(a) # beside",
    "  - ask: run(make)",
    "projects:",
    "  app: # mine",
  ];
  fs.writeFileSync(
    world.policyFile,
    save(
      [
        ...lines,
        `    path: ${world.root}`,
        "    grants: [read] # careful",
        "    rules: # none yet",
        "# end",
        "",
      ].join("\n"),
    ),
  );
  await world.json("rule", "add", "deny", "run(curl)", "--project", "app");
  await world.json("rule", "rm", "run(make)");
  await world.json("project", "grant", "app", "write");

  expect((await (await world.agent()).call("read", { path: "a" })).code).toBe("not_authorized");
  expect((await world.cli("check", "--", "curl x")).stdout).toMatch(/^deny/);
  const comments = fs.readFileSync(world.policyFile, "utf8").match(/# [\w ]+/g);
  expect(comments).toEqual(["# top", "# why", "# beside", "# mine", "# careful", "# none yet", "# end"]);
});

test("a built-in rule is listed, and is removed from one project only", async () => {
  const world = await createWorld({ "inner/a": "" });
  await world.json("project", "add", "inner");
  expect(await world.json("rule", "list")).toContainEqual(
    expect.objectContaining({ pattern: "run(git push)", builtIn: true }),
  );
  expect((await world.cli("rule", "add", "allow", "run(git push)")).stderr).toContain("still wins");
  const { id } = (await world.json("rule", "list")).find(
    ({ builtIn, pattern }) => builtIn && pattern === "run(git push)",
  );
  await world.json("rule", "rm", id, "--project", "app");
  expect(await world.cli("check", "--", "git push")).toMatchObject({ code: 0 });
  expect(await world.run(["check", "--", "git push"], { cwd: world.path("inner") })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^ask/),
  });
});

test("a built-in rule that is added again comes back with its exceptions", async () => {
  const world = await createWorld();
  await world.json("rule", "rm", "run(git clean)");
  await world.json("rule", "add", "ask", "run(git clean)", "--project", "app");
  expect([
    (await world.cli("check", "--", "git clean -f")).code,
    (await world.cli("check", "--", "git clean -n")).code,
  ]).toEqual([1, 0]);
});

test("removing a project withdraws its requests, and its client no longer counts as guarded", async () => {
  const world = await createWorld();
  await world.json("connect", "claude");
  await (await world.agent({ wait: 0 })).run("git push");
  expect(await world.json("status")).toMatchObject({ requests: 1, clients: [{ guarded: true }] });
  expect((await world.cli("project", "rm", "app")).stderr).toContain(
    "interlock disconnect claude --project app",
  );
  expect(await world.json("status")).toMatchObject({ requests: 0, clients: [{ guarded: false }] });
});

test("the owner is told at once when a denied file is in git's history", async () => {
  const world = await createWorld(
    { ".env": "A=1", "data/people.csv": "a", ".env.example": "" },
    { add: false },
  );
  for (const args of ["init -q", "add -A", "commit -qm one", "rm -q .env", "commit -qm two"])
    world.git(...args.split(" "));
  world.git("config", "core.fsmonitor", `touch ${world.base}/ran`);
  expect((await world.cli("project", "add", ".")).stderr).toMatch(/git history.*: \.env\. /);
  expect((await world.cli("rule", "add", "deny", "read(data/**)")).stderr).toMatch(
    /git history.*: data\/people\.csv\. /,
  );
  expect(fs.existsSync(`${world.base}/ran`)).toBe(false);
});

test("check answers each line, runs nothing, and takes a file as it is really saved", async () => {
  const world = await createWorld();
  const input =
    '\uFEFF{"command":"touch ran"}\r\n\r\n{"command":"git -C x push","id":2}\r\nnonsense\r\n{"command":"ls"}';
  const { code, stdout } = await world.run(["check", "--stdin"], { input });
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { verdict: "allow", rule: null, reason: expect.any(String) },
    { verdict: "ask", rule: "run(git push)", reason: expect.stringContaining("cannot be taken back") },
    { verdict: "deny", rule: null, reason: expect.stringContaining("Line 4") },
    { verdict: "allow", rule: null, reason: expect.any(String) },
  ]);
  expect([code, world.exists("ran")]).toEqual([1, false]);
});

test("project env sets and removes variables, and lists only their names", async () => {
  const world = await createWorld();
  expect((await world.cli("project", "env", "app", "A=1", "B=x: #y\n'z'")).stdout).toBe("A\nB\n");
  await world.json("project", "env", "--unset", "A");
  expect((await world.cli("exec", "--", 'echo "${A-none} $B"')).stdout).toBe("none x: #y\n'z'\n");
});

test("no rule opens Interlock's own state, even inside a project", async () => {
  const world = await createWorld({}, { add: false });
  const env = { INTERLOCK_HOME: world.path("state") };
  try {
    await world.run(["project", "add", "."], { env });
    await world.run(["rule", "add", "allow", `write(${world.path("state")}/**)`], { env });
    const { stdout } = await world.run(
      ["exec", "--", "cat state/policy.yaml; ls state/run; touch state/x; mv state y; echo done"],
      { env },
    );
    expect([stdout, world.exists("state/x"), world.exists("y")]).toEqual(["done\n", false, false]);
  } finally {
    await world.run(["stop"], { env });
  }
});
