import { expect, test } from "vitest";
import { createWorld } from "./support/world.ts";

test.each([
  [true, "2026-07-28"],
  [false, "2025-11-25"],
])("the tools are served (modern: %s)", async (modern, revision) => {
  const world = await createWorld({ "a.png": Buffer.from("\x89PNG\r\n\x1a\n", "latin1") });
  const { client, call, run } = await world.agent({ modern });
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);

  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    "read",
    "list",
    "search",
    "write",
    "edit",
    "patch",
    "run",
    "wait",
    "stop",
    "undo",
    "access",
  ]);
  expect(tools.filter(({ annotations }) => annotations?.readOnlyHint).map(({ name }) => name)).toEqual([
    "read",
    "list",
    "search",
    "wait",
  ]);
  expect(tools.every(({ inputSchema }) => inputSchema.additionalProperties === false)).toBe(true);
  expect(JSON.stringify(tools).length).toBeLessThan(8192);

  const ran = await run("echo boom >&2; exit 3");
  expect(ran).toMatchObject({
    code: "ok",
    exitCode: 3,
    text: "boom\n[exit code 3]",
    raw: { isError: false },
  });
  expect(ran.raw).not.toHaveProperty("structuredContent");
  expect(await call("read", { path: "a", extra: 1 })).toMatchObject({
    code: "invalid_input",
    raw: { isError: true },
  });
  expect((await call("read", { path: "a.png" })).raw.content[1]).toMatchObject({
    type: "image",
    mimeType: "image/png",
  });
});

test("an unknown project is an error at the start", async () => {
  const world = await createWorld();
  expect(await world.cli("mcp", "--project", "nope")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no project called nope"),
  });
});

test("piped lines are all answered: blank, CRLF, broken, and with an id that was used before", async () => {
  const world = await createWorld();
  const { child, seen, exited } = world.start("mcp");
  const line = (id, method, params) => `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\r\n`;
  const append = line(2, "tools/call", { name: "run", arguments: { command: "echo ran >> count" } });
  const opening = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  };
  child.stdin.write(
    `\uFEFF${line(1, "initialize", opening)}\r\nnot json\n{"id":7,"method":"ping"}\n${append}`,
  );
  await expect.poll(() => seen.stdout).toContain("exit code");
  child.stdin.end(append);
  expect(await exited).toBe(0);
  const answers = seen.stdout
    .trim()
    .split("\n")
    .map((each) => JSON.parse(each));
  expect(answers.map(({ id, error }) => `${id} ${error?.code ?? "ok"}`).toSorted()).toEqual([
    "1 ok",
    "2 ok",
    "2 ok",
    "7 -32600",
    "null -32700",
  ]);
  expect(world.read("count")).toBe("ran\nran\n");
});

test("a malformed request is refused, before the handshake and after it", async () => {
  const { child, seen, exited } = (await createWorld()).start("mcp");
  const opening = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  };
  const requests = [
    ["ping", null],
    ["initialize", opening],
    ["tools/call", null],
    ["tools/call", { name: "list", _meta: { progressToken: {} } }],
    ["tools/call", { name: "list" }],
  ];
  const send = ([method, params]: any, id) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  for (const [id, request] of requests.entries()) {
    send(request, id);
    await expect.poll(() => seen.stdout).toContain(`"id":${id}`);
  }
  child.stdin.end();
  expect(await exited).toBe(0);
  const codes = seen.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).error?.code);
  expect(codes).toEqual([-32_600, undefined, -32_600, -32_600, undefined]);
});

test("a slow command answers pending with its output so far, and streams as progress", async () => {
  const world = await createWorld();
  const { call, result } = await world.agent({ wait: 1 });
  const progress: any[] = [];
  const command = "echo first; until [ -e go ]; do sleep 0.05; done; echo second";
  const early = await call("run", { command }, { onprogress: ({ message }) => progress.push(message) });
  await expect
    .poll(async () => progress.join() + (await call("wait", { id: early.id })).text)
    .toContain("first");
  expect(early.code).toBe("pending");
  world.write({ go: "" });
  expect(await result(early.id)).toMatchObject({
    code: "ok",
    text: expect.stringMatching(/^first\nsecond\n[^]*\[exit code 0\]$/),
  });
});

test("long output keeps its ends, and wait reads the rest with no character cut", async () => {
  const world = await createWorld({ text: Array.from({ length: 30_000 }, (_, n) => `${n}한😀`).join("") });
  const { call, run } = await world.agent();
  const { id, text, truncated } = await run("dd if=text bs=1001 status=none");
  expect([truncated, text]).toEqual([
    true,
    expect.stringMatching(/^0한😀[^\uFFFD]*bytes cut[^\uFFFD]*29999한😀\n\[exit code 0\]$/),
  ]);

  let seen = text.split("\n")[0];
  for (let page = text; /"offset":\d+/.test(page); seen += page.split("\n")[0]) {
    page = (await call("wait", { id, offset: Number(/"offset":(\d+)/.exec(page)?.[1]) })).text;
  }
  expect(seen).toBe(world.read("text"));
});

test("a flood past what is kept says so, and still ends with its tail", async () => {
  const { run } = await (await createWorld()).agent();
  expect((await run("yes | head -c 100000000; echo end")).text).toMatch(
    /Only the first \d+ bytes were kept[^]*end\n\[exit code 0\]$/,
  );
});

test("cancelling a running command ends it", async () => {
  const world = await createWorld();
  const { call } = await world.agent();
  const cancel = new AbortController();
  call("run", { command: "touch started; sleep 600" }, { signal: cancel.signal }).catch(() => {});
  await expect.poll(() => world.exists("started")).toBe(true);
  cancel.abort();
  await expect.poll(async () => (await world.json("status")).commands).toEqual([]);
});
