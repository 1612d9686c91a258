import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { approve, deny } from "../src/gate/answers.ts";
import { openRequests } from "../src/gate/requests.ts";
import { createGate } from "./support/gate.ts";

const PUBLIC = "93.184.216.34";
const DNS = { "a.example": [PUBLIC], "b.example": [PUBLIC], "inner.example": [PUBLIC, "10.0.0.7"] };

/** A web server on loopback that also acts as a proxy to itself. */
async function serve() {
  const seen: any[] = [];
  const server = createServer((request, response) => {
    seen.push({ url: request.url, ...request.headers });
    if (request.method === "POST") request.pipe(response);
    else response.end("hello");
  });
  server.on("connect", (request, socket) => {
    seen.push({ connect: request.url, ...request.headers });
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket
      .pipe(connect(port, "127.0.0.1"))
      .pipe(socket)
      .on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port }: any = server.address();
  onTestFinished(() => server.close().closeAllConnections());
  return { port, seen };
}

/** Whatever address the gate dials, the connection goes to the test's own server. */
async function netWorld(options = {}) {
  const web = await serve();
  const lookedUp: string[] = [];
  const dialled: string[] = [];
  const internet = {
    async resolve(name) {
      lookedUp.push(name);
      if (!DNS[name]) throw Object.assign(new Error("no such name"), { code: "ENOTFOUND" });
      return DNS[name];
    },
    dial(addresses) {
      dialled.push(...addresses);
      return connect(web.port, "127.0.0.1");
    },
  };
  const world = await createGate({}, { internet, ...options });
  async function asked(count = 1): Promise<any> {
    await expect.poll(() => openRequests(world.gate).length).toBe(count);
    return openRequests(world.gate)[0];
  }
  return { ...world, web, lookedUp, dialled, asked };
}

test("a new domain is held, unresolved, until the owner says yes, and once lasts for that command", async () => {
  const { gate, run, asked, lookedUp, dialled } = await netWorld();
  const result = run("curl -s a.example & curl -sp a.example; wait; curl -s a.example");
  const { id, question } = await asked();
  expect(question).toMatchObject({ summary: "a.example:80", always: { rules: ["net(a.example)"] } });
  expect([lookedUp, dialled]).toEqual([[], []]);
  await approve(gate, { id: id });
  expect((await result).text).toContain("hellohellohello");
  expect(new Set(dialled)).toEqual(new Set([PUBLIC]));

  const again = run("curl -sf a.example");
  deny(gate, (await asked()).id, "not today");
  expect(await again).toMatchObject({
    exitCode: 22,
    text: expect.stringMatching(/a\.example:80 was not reached.*not today/),
  });
  expect(dialled).toHaveLength(3);
});

test("always saves a rule for the project, which frees other commands that are held", async () => {
  const { gate, run, asked } = await netWorld();
  const held = [run("curl -s a.example"), run("curl -sp a.example")];
  await approve(gate, { id: (await asked(2)).id, always: {} });
  const results = [...(await Promise.all(held)), await run("curl -s a.example")];
  expect(results.map(({ text }) => text.split("\n")[0])).toEqual(["hello", "hello", "hello"]);
  expect(gate.policy.current().projects.get("app")?.rules).toMatchObject([
    { effect: "allow", pattern: "net(a.example)" },
  ]);
});

test("a program that ignores the proxy is judged by the same rules, and no name is looked up for it", async () => {
  const { gate, run, rule, asked, lookedUp, web } = await netWorld();
  const get = (url) =>
    run(`node -e 'fetch("${url}").then(async (answer) => console.log(await answer.text()))'`);
  rule("deny", "net(b.example)");
  expect((await get("http://b.example/")).text).toContain("denied by the rule net(b.example)");
  expect((await get("http://localhost/")).text).toContain("a private address needs a rule");
  expect((await get("http://no.invalid/")).text).toContain("ENOTFOUND");
  const held = get("http://a.example/");
  const { id, question } = await asked();
  expect([question.summary, lookedUp, web.seen]).toEqual(["a.example:80", [], []]);
  await approve(gate, { id });
  expect((await held).text).toBe("hello\n[exit code 0]");
  rule("allow", "net(10.0.0.7:80)");
  expect((await get("http://10.0.0.7/")).text).toMatch(/^hello\n\[It reached 10.0.0.7:80/);
});

test("a request ends with its command, and the result says what it waited for", async () => {
  const { gate, run, dialled } = await netWorld();
  expect((await run("curl -s --max-time 0.5 a.example")).text).toContain(
    "had not yet answered about a.example:80",
  );
  expect([openRequests(gate), dialled]).toEqual([[], []]);
});

test("a denied domain is never asked about or looked up", async () => {
  const { gate, run, rule, lookedUp } = await netWorld();
  rule("deny", "net(*.example)");
  expect((await run("curl -sp A.Example.")).text).toContain("denied by the rule net(*.example)");
  expect(lookedUp).toEqual([]);
  expect(gate.audit.list({ events: ["deny"] }, 9)).toMatchObject([{ tool: "net", summary: "a.example:80" }]);
});

test.each(["inner.example", "localhost", "app.localhost", "127.0.0.1", "[::1]", "10.0.0.7"])(
  "%s is private, and needs a rule that names it exactly",
  async (host) => {
    const { run, rule, dialled } = await netWorld();
    rule("allow", "net(*)");
    const command = `curl -sfg --noproxy '' http://${host}/`;
    expect((await run(command)).text).toContain(`rule add allow 'net(${host})'`);
    expect(dialled).toEqual([]);
    rule("allow", `net(${host})`);
    expect((await run(command)).text).toContain("hello");
  },
);

test("the server sees the judged host and no credential, and bodies pass whole", async () => {
  const { run, rule, web } = await netWorld();
  rule("allow", "net(a.example)");
  const echo =
    "head -c 3000000 /dev/urandom > /tmp/a; curl -s -H 'Host: b.example' --data-binary @/tmp/a 'a.example/x?y' | cmp - /tmp/a";
  expect((await run(echo)).exitCode).toBe(0);
  expect(web.seen).toMatchObject([{ url: "/x?y", host: "a.example" }]);
  expect(web.seen[0]).not.toHaveProperty("proxy-authorization");
});

test("a credential dies with its command", async () => {
  const { run, rule, dialled } = await netWorld();
  rule("allow", "net(a.example)");
  await run("echo $http_proxy > /tmp/old");
  expect((await run(`curl -s -o /dev/null -w '%{http_code}' -x "$(cat /tmp/old)" a.example`)).text).toMatch(
    /^407/,
  );
  expect(dialled).toEqual([]);
});

test("a name that does not resolve is told apart from a refusal", async () => {
  const { run, rule } = await netWorld();
  rule("allow", "net(typo.example)");
  expect((await run("curl -sp typo.example")).text).toContain("allowed, but could not be reached: ENOTFOUND");
});

test("an upstream proxy carries what is allowed, but for its exceptions", async () => {
  const upstream = await serve();
  const proxy = { http: `http://me:p%40ss@127.0.0.1:${upstream.port}`, except: "other, .b.example" };
  const { run, rule, dialled } = await netWorld({ proxy });
  rule("allow", "net(*.example)");
  const { text } = await run("curl -s a.example/x; curl -sp only-upstream.example; curl -s b.example; env");
  expect(text).toContain("hellohellohello");
  expect(text).not.toContain("p%40ss");
  const signed = { "proxy-authorization": `Basic ${btoa("me:p@ss")}` };
  expect(upstream.seen).toMatchObject([
    { url: "http://a.example/x", ...signed },
    { connect: "only-upstream.example:80", ...signed },
    { url: "/" },
  ]);
  expect(dialled).toEqual([PUBLIC]);
});
