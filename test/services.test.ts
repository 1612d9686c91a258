// The owner's own services, forwarded into the sandbox. Every server is one that the test started.
import { once } from "node:events";
import fs from "node:fs";
import { connect, createServer } from "node:net";
import { hostname } from "node:os";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { approve, deny } from "../src/gate/answers.ts";
import { wantedServices } from "../src/gate/network/wanted.ts";
import { setGrants } from "../src/gate/policy/projects.ts";
import { openRequests } from "../src/gate/requests.ts";
import { createGate } from "./support/gate.ts";
import { scratchFolder } from "./support/world.ts";

/** Greets first, as a database does, and answers once its client has finished writing. */
async function service(path?: string) {
  const heard: string[] = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const index = heard.push("") - 1;
    socket.on("error", () => {}).write("hello ");
    socket.on("data", (chunk) => (heard[index] += String(chunk)));
    socket.on("end", () => socket.end(`got ${heard[index]?.length}\n`));
  });
  await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port }: any = server.address();
  return { port, heard, server };
}

/** Whatever the gate dials, it gets the test's own server. */
async function withService(files = {}) {
  const db = await service();
  const dialled: unknown[] = [];
  const internet = {
    resolve: async () => ["10.0.0.7"],
    dial(addresses, port) {
      dialled.push([addresses[0], port]);
      return connect(db.port, "127.0.0.1");
    },
  };
  const app = await createGate(files, { internet });
  async function asked(): Promise<any> {
    await expect.poll(() => openRequests(app.gate).length).toBe(1);
    return openRequests(app.gate)[0];
  }
  return { ...app, db, dialled, asked };
}

const BURST = "for i in $(seq 50); do printf bye > /dev/tcp/127.0.0.1/5432; done";
const talk = (...to) =>
  `node -e 'net.connect(${to.map((each) => JSON.stringify(each)).join()}).end("ping").pipe(process.stdout)'`;

test("a port works once it is allowed, and before that the result names the rule", async () => {
  const { run, rule, db, owner } = await withService();
  const before = await run(talk(5432, "localhost"));
  expect(before.text).toContain("interlock rule add allow 'net(localhost:5432)' --project app");
  expect(db.heard).toEqual([]);

  const { id } = rule("allow", "net(localhost:5432)");
  for (const host of ["localhost", "127.0.0.1"])
    expect((await run(talk(5432, host))).text).toMatch(/^hello got 4\n/);
  expect((await run(talk(5433))).exitCode).toBe(1);
  expect(db.heard).toEqual(["ping", "ping"]);

  await owner("rule.remove", { rule: id });
  expect((await run(talk(5432))).text).toContain("ECONNREFUSED");
  expect(db.heard).toHaveLength(2);
});

test.each([
  ["db.example", 5432, "10.0.0.7"],
  ["10.0.0.9", 6379, "10.0.0.9"],
  ["git.example", 22, "10.0.0.7"],
])("%s:%i is reached by programs that know no proxy", async (host, port, address) => {
  const { run, rule, dialled } = await withService();
  expect((await run(talk(port, host))).text).toMatch(/access.*net\(/);
  rule("allow", `net(${host}:${port})`);
  expect((await run(talk(port, host))).text).toMatch(/^hello got 4\n/);
  expect((await run(talk(port + 1, host))).exitCode).toBe(1);
  expect(dialled).toEqual([[address, port]]);
});

test("what a command writes just before it ends still arrives, and counts", async () => {
  const { run, rule, db } = await withService();
  rule("allow", "net(localhost:5432)");
  expect((await run(BURST)).text).toContain("It reached localhost:5432");
  await expect.poll(() => db.heard).toEqual(Array(50).fill("bye"));
  const large = `node -e 'net.connect(5432).end(Buffer.alloc(3e7)).pipe(process.stdout)'`;
  expect((await run(large)).text).toContain("got 30000000");
});

test("a change by a command that reached a service says that undo does not cover it", async () => {
  const { run, rule, changes, undo, call } = await withService();
  rule("allow", "net(localhost:5432)");
  const server = await run("sleep 30", { background: true });
  const plain = await run("touch plain");
  const reaching = await run(`${talk(5432)} > out`);
  expect(plain.text).not.toContain("reached");
  expect(reaching.text).toContain("reached localhost:5432. Undo does not cover what was done there.");
  expect((await call("stop", { id: server.id })).text).toContain("It, or a command beside it, reached");
  expect(await changes()).toMatchObject([{ services: ["localhost:5432"] }, { services: [] }]);
  expect((await undo(reaching.change)).notes).toEqual([
    "Undo does not cover what was done at localhost:5432.",
  ]);
});

test("a rule for one agent does not serve another that runs beside it", async () => {
  const { run, callIn, rule, db } = await withService();
  rule("allow", "net(localhost:5432)", { agent: "tester" });
  await run("sleep 30", { background: true });
  await callIn("app", "run", { command: "sleep 30", background: true }, "other");
  expect((await callIn("app", "run", { command: talk(5432) }, "other")).text).toContain("is denied");
  const hasty = await callIn("app", "run", { command: BURST }, "other");
  expect(hasty.text).toMatch(/dropped|is denied/);
  expect(db.heard).toEqual([]);
  expect((await run(talk(5432))).text).toMatch(/got 4\n\[It reached/);
});

test("a connection is not taken for another's that has the same ports", async () => {
  const { run, callIn, rule, db } = await withService();
  rule("allow", "net(localhost:5432)", { agent: "tester" });
  const from = (address) =>
    `net.connect({ port: 5432, host: "127.0.0.1", localAddress: "${address}", localPort: 40123 })`;
  await run(`node -e '${from("127.0.0.1")}'`, { background: true });
  await expect.poll(() => db.heard.length).toBe(1);
  const others = [2, 3, 4, 5, 6, 7].map(
    (last) => `${from(`127.0.0.${last}`)}.on("error", () => {}).resume()`,
  );
  expect((await callIn("app", "run", { command: `node -e '${others.join(";")}'` }, "other")).text).toContain(
    "is denied",
  );
  expect(db.heard).toHaveLength(1);
});

test("a service that never closes its end is let go once the command has ended", async () => {
  const { run, rule, db } = await withService();
  const open = new Set<any>();
  db.server
    .removeAllListeners("connection")
    .on("connection", (socket) => open.add(socket.on("error", () => open.delete(socket)).resume()));
  rule("allow", "net(localhost:5432)");
  await run("printf bye > /dev/tcp/127.0.0.1/5432");
  expect(open.size).toBe(1);
  await setTimeout(2500);
  // Only a closed socket answers a write with an error.
  await expect.poll(() => open.forEach((socket) => socket.write("x")) ?? open.size).toBe(0);
});

test("a name that only a rule knows resolves, and one in the machine's hosts file is forwarded", async () => {
  const { run, rule } = await withService();
  rule("allow", "net(nexus)");
  rule("allow", `net(${hostname()}:5432)`);
  expect((await run("getent hosts nexus; getent hosts other")).text).toMatch(
    /^127\.61\S+ +nexus\n\[exit code 2/,
  );
  expect((await run(talk(5432, hostname()))).text).toContain("got 4");
});

test("a removed rule frees its port, whichever agent runs next", async () => {
  const { run, callIn, rule, owner } = await withService();
  const { id } = rule("allow", "net(localhost:5432)");
  await run("true");
  await owner("rule.remove", { rule: id });
  const command = `node -e 'net.createServer().listen(5432, process.exit)'`;
  expect((await callIn("app", "run", { command }, "other")).exitCode).toBe(0);
});

test("a deny rule holds for every name of the loopback, and a rule on a folder stops no command", async () => {
  const { run, call, rule, db, home } = await withService();
  rule("deny", "net(localhost:5432)");
  for (const pattern of ["127.0.0.1:5432", "/run", home, "/run/db", "/run/db/socket"])
    rule("allow", `net(${pattern})`);
  expect((await run(talk(5432))).text).toContain("denied by the rule net(localhost:5432)");
  expect((await call("access", { to: "db.localhost:5432", reason: "Tests." })).code).toBe("not_authorized");
  expect(db.heard).toEqual([]);
});

test("an ask rule holds the connection, and a deny rule wins", async () => {
  const { gate, run, rule, db, asked } = await withService();
  rule("ask", "net(localhost:5432)");
  const refused = run(talk(5432));
  deny(gate, (await asked()).id, undefined);
  expect((await refused).text).not.toContain("It reached");
  expect(db.heard).toEqual([]);
  const held = run(talk(5432));
  await approve(gate, { id: (await asked()).id });
  expect((await held).text).toContain("got 4");

  rule("deny", "net(localhost)");
  expect((await run(talk(5432))).text).toContain("denied by the rule net(localhost)");
  expect(db.heard).toHaveLength(1);
});

test("a service that is down, and a port that the sandbox has taken, are each told", async () => {
  const { run, rule, db } = await withService();
  await run(`node -e 'net.createServer().listen(4000, "127.0.0.1", () => fs.writeFileSync("/tmp/up", ""))'`, {
    background: true,
  });
  await run("until [ -e /tmp/up ]; do sleep 0.05; done");
  rule("allow", "net(localhost:4000)");
  rule("allow", "net(localhost:5432)");
  db.server.close();
  const { text } = await run(talk(5432));
  expect(text).toContain("localhost:4000 is allowed, but is not forwarded");
  expect(text).toContain("localhost:5432 is allowed, but could not be reached: ECONNREFUSED");
  expect(text).not.toContain("It reached");
});

test("a socket that a rule names is there, and none beside it or behind a link", async () => {
  const { run, rule } = await createGate();
  const folder = scratchFolder();
  const [named, other] = [await service(`${folder}/db.sock`), await service(`${folder}/other.sock`)];
  expect((await run(talk(`${folder}/db.sock`))).text).toContain(`'net(${folder}/db.sock)'`);
  fs.symlinkSync(`${folder}/other.sock`, `${folder}/link.sock`);
  rule("allow", `net(unix:${folder}/db.sock)`);
  rule("allow", `net(${folder}/link.sock)`);
  expect((await run(talk(`${folder}/db.sock`))).text).toMatch(/^hello got 4\n.*It reached .*db.sock/);
  expect((await run(talk(`${folder}/other.sock`))).exitCode).toBe(1);
  expect((await run(talk(`${folder}/link.sock`))).text).toContain("behind a link");
  expect([named.heard, other.heard]).toEqual([["ping"], []]);
});

test("a socket that amounts to root counts as outside, and Interlock's own never opens", async () => {
  const { gate, run, rule, asked } = await withService();
  const path = `${scratchFolder()}/docker.sock`;
  fs.rmSync(gate.places.socket, { force: true });
  const [docker, own] = [await service(path), await service(gate.places.socket)];
  rule("allow", `net(${path})`);
  rule("allow", `net(${gate.places.socket})`);
  expect((await run(talk(path))).text).toContain("outside: true");

  await setGrants(gate, { project: "app", grants: ["terminal"], held: true });
  expect((await run(talk(gate.places.socket))).text).toContain("Interlock's own");
  const held = run(talk(path));
  const { id, question } = await asked();
  expect(question.reasons.join()).toContain("counts as leaving the sandbox");
  expect([question.always, docker.heard]).toEqual([undefined, []]);
  await approve(gate, { id });
  expect((await held).text).toContain("got 4");
  expect(own.heard).toEqual([]);
});

test("access asks with a reason; a yes serves that agent's session, and always saves the rule", async () => {
  const { gate, ask, call, callIn, run, rule, db } = await withService();
  const wish = { to: "localhost:5432", reason: "The tests need the database." };
  const rules = () => gate.policy.current().projects.get("app")?.rules;
  deny(gate, (await ask("access", wish)).id ?? "", undefined);
  expect([(await run(talk(5432))).exitCode, rules()]).toEqual([1, []]);

  const leave = gate.presence.connect({ project: "app", agent: "tester" });
  const { id = "" } = await ask("access", wish);
  expect(await approve(gate, { id })).toMatchObject({ summary: wish.to, reason: wish.reason });
  expect((await call("wait", { id })).text).toBe("New commands can reach localhost:5432.");
  expect((await run(talk(5432))).text).toContain("got 4");
  expect((await callIn("app", "run", { command: talk(5432) }, "other")).text).not.toContain("hello");
  leave();
  expect((await run(talk(5432))).exitCode).toBe(1);
  expect(db.heard).toHaveLength(1);

  const again = await ask("access", { ...wish, to: "6379" });
  await approve(gate, { id: again.id ?? "", always: {} });
  expect((await call("wait", { id: again.id })).code).toBe("ok");
  expect(rules()?.filter(({ session }) => !session)).toMatchObject([{ pattern: "net(localhost:6379)" }]);
  expect((await call("access", { ...wish, to: "localhost:6379" })).code).toBe("ok");

  rule("deny", "net(*.example)");
  const codes = ["db.example:1", "*.example:1", "localhost", "/run/docker.sock"].map((to) =>
    call("access", { ...wish, to }),
  );
  expect((await Promise.all(codes)).map(({ code }) => code)).toEqual([
    "not_authorized",
    "invalid_input",
    "invalid_input",
    "not_authorized",
  ]);
});

test.each([
  [
    'psql: error: connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
    "localhost:5432",
  ],
  [
    'connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed: No such file or directory',
    "/run/postgresql/.s.PGSQL.5432",
  ],
  [
    "curl: (7) Failed to connect to 127.0.0.1 port 9200 after 0 ms: Couldn't connect to server",
    "localhost:9200",
  ],
  ["Error: connect ECONNREFUSED ::1:6379", "localhost:6379"],
  ["Error 111 connecting to localhost:6379. Connection refused.", "localhost:6379"],
  ["Error: P1001: Can't reach database server at `localhost:5433`", "localhost:5433"],
  ["ERROR 2003 (HY000): Can't connect to MySQL server on '127.0.0.1:3306' (111)", "localhost:3306"],
  ["main_test.go:41: dial tcp [::1]:27017: connect: connection refused", "localhost:27017"],
  ["Connection to localhost:5432 refused. Check that the hostname and port are correct", "localhost:5432"],
  ["ssh: connect to host 10.0.0.7 port 22: Network is unreachable", "10.0.0.7:22"],
  ["bash: line 1: /dev/tcp/127.0.0.1/5432: Connection refused", "localhost:5432"],
  ["OSError: Connect call failed ('127.0.0.1', 5432)", "localhost:5432"],
  ["ConnectionRefusedError: [Errno 111] Connection refused", "localhost:PORT"],
])("%s names its rule", async (output, address) => {
  const { gate } = await createGate();
  const { scope } = gate.projects.enter({ project: "app", agent: "tester" });
  expect(wantedServices(scope, output)).toEqual([expect.stringContaining(`allow 'net(${address})'`)]);
});
