// A private registry behind TLS, under a company's own authority, reached by the real npm.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { isDownload } from "../src/gate/registries/downloads.ts";
import { companyCertificates } from "./support/certificates.ts";
import { createGate } from "./support/gate.ts";
import { createWorld, scratchFolder, snapshot, writeFiles } from "./support/world.ts";

const TOKEN = "the-owners-registry-token";
const REGISTRY = "https://packages.example/npm/";

async function withRegistry({ trusted = true } = {}) {
  const folder = scratchFolder();
  writeFiles(folder, {
    "package/package.json": '{"name":"@team/greet","version":"1.0.0"}',
    "package/index.js": "console.log('hello')",
  });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: folder });
  const { authority, ...identity } = companyCertificates("packages.example", "other.example");
  const seen: any[] = [];
  const server = createServer(identity, ({ method, url = "", headers }, response) => {
    seen.push({ method, url, ...headers });
    const dist = { tarball: `${REGISTRY}@team/greet/-/greet-1.0.0.tgz` };
    const versions = { "1.0.0": { name: "@team/greet", version: "1.0.0", dist } };
    if (headers.authorization !== `Bearer ${TOKEN}`)
      response.writeHead(401).end(`not ${headers.authorization}`);
    else if (url.endsWith("moved"))
      response.writeHead(302, { location: "https://other.example/npm/greet" }).end();
    else if (!url.includes("greet")) response.writeHead(404).end(`nothing for ${headers.authorization}`);
    else {
      response.setHeader("set-cookie", `session=${TOKEN}`);
      response.end(
        url.endsWith(".tgz")
          ? tarball
          : JSON.stringify({ name: "@team/greet", "dist-tags": { latest: "1.0.0" }, versions }),
      );
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port }: any = server.address();
  const internet = { resolve: async () => ["93.184.216.34"], dial: () => connect(port, "127.0.0.1") };
  const app = await createGate(
    { "package.json": "{}", ".npmrc": "audit=false\nupdate-notifier=false\nfetch-retries=0\n" },
    { internet },
  );

  function consent(token = TOKEN) {
    const cafile = trusted ? `cafile=${authority}\n` : "";
    writeFiles(app.home, {
      ".npmrc": `registry=${REGISTRY}\n//packages.example/npm/:_authToken=\${NPM_TOKEN}\n${cafile}`,
    });
    Object.assign(app.env, { NPM_TOKEN: token });
    return app.consent("registries");
  }
  return {
    ...app,
    seen,
    consent,
    withToken: () => seen.filter((each) => each.authorization === `Bearer ${TOKEN}`),
  };
}

test("npm installs from the owner's registry, under its own URL, and the token is nowhere to be found", async () => {
  const { consent, run, read, state, gate } = await withRegistry();
  const proposal = await consent();
  const install = await run("npm install @team/greet && node -r @team/greet -e ''");
  expect(install).toMatchObject({ exitCode: 0, text: expect.stringContaining("hello") });
  expect(install.text).not.toContain("It reached");
  expect(read("package-lock.json")).toContain(`${REGISTRY}@team/greet/-/greet-1.0.0.tgz`);

  const looked = await run(
    `env; cat ~/.npmrc; curl -si ${REGISTRY}@team/greet ${REGISTRY}absent; grep -rs registry-token ~ /tmp /run .`,
  );
  expect(looked.text).toMatch(/200 OK[^]*404 Not Found/);
  expect(JSON.stringify([proposal, looked, snapshot(state), gate.audit.list({}, 999)])).not.toContain(TOKEN);
  expect((await consent()).changes).toEqual([]);
});

test("the token goes with downloads from that registry, and with nothing else", async () => {
  const { consent, run, rule, seen, withToken } = await withRegistry();
  await consent();
  rule("allow", "net(other.example)");
  const others = [
    `-X PUT -d x ${REGISTRY}@team/greet`,
    `-X DELETE ${REGISTRY}@team/greet`,
    `${REGISTRY}-/whoami`,
    `${REGISTRY}-/npm/v1/tokens`,
    `--path-as-is ${REGISTRY}../api/user`,
    "https://packages.example/api/user",
    "https://packages.example:8443/npm/greet",
    "https://other.example/npm/greet",
  ];
  await run(others.map((each) => `curl -s ${each}`).join("; "));
  expect([seen.length, withToken()]).toEqual([others.length, []]);

  await run(`curl -sL -H 'Host: other.example' -H 'X-HTTP-Method-Override: DELETE' ${REGISTRY}moved`);
  expect(withToken()).toMatchObject([{ url: "/npm/moved", host: "packages.example" }]);
  expect(withToken()[0]).not.toHaveProperty("x-http-method-override");
  expect(seen.at(-1)).toMatchObject({ host: "other.example" });
});

test("a registry with a token in its path is left out, and a server's own login page gets no token", async () => {
  const { home, consent, policyFile } = await createGate({ "package.json": "{}" });
  writeFiles(home, { ".npmrc": "registry=https://packages.example/q7Zx9aB3kLm2Pw8r/team/\n" });
  expect((await consent("registries")).notes).toContainEqual(
    expect.stringContaining("seems to hold a token"),
  );
  expect(fs.readFileSync(policyFile, "utf8")).not.toContain("q7Zx9");
  const url = "https://packages.example/artifactory/api/npm/all/";
  const given = (path) => isDownload({ tool: "npm", url }, "GET", new URL(url + path));
  expect(["auth", "auth/-/auth-1.0.0.tgz", "auth/latest"].map(given)).toEqual([true, true, false]);
});

test("a server that the owner's certificates do not vouch for gets no token", async () => {
  const { consent, run, seen } = await withRegistry({ trusted: false });
  await consent();
  expect((await run(`curl -sf ${REGISTRY}greet`)).text).toMatch(/could not be reached: UNABLE_TO/);
  expect(seen).toEqual([]);
});

test("an expired token says how to renew it; a denied, moved or removed registry gets none", async () => {
  const { consent, run, rule, owner, policyFile, withToken } = await withRegistry();
  const download = `curl -s ${REGISTRY}greet ${REGISTRY.replace("packages", "other")}greet`;
  rule("allow", "net(other.example)");
  await consent("expired-token");
  const refused = await run(download);
  expect(refused.text).toContain("refused the owner's token (401)");
  expect(refused.text).not.toContain("expired-token");
  expect((await consent()).changes).toMatchObject([{ text: expect.stringContaining("new token") }]);

  const { id } = rule("deny", "net(packages.example)");
  await run(download);
  await owner("rule.remove", { rule: id });
  const policy = fs.readFileSync(policyFile, "utf8");
  fs.writeFileSync(policyFile, policy.replace(REGISTRY, REGISTRY.replace("packages", "other")));
  await run(download);
  fs.writeFileSync(policyFile, policy);
  await owner("registry.remove", { url: REGISTRY });
  await run(download);
  expect([withToken(), await owner("vault.list")]).toEqual([[], []]);
});

test("the commands add a registry, show its token masked, rotate the key, and forget it with the project", async () => {
  const { run, cli, json, state } = await createWorld();
  const add = (input) =>
    run(["registry", "add", "https://packages.example", "--name", "@team", "--token-stdin"], { input });
  const clear = await run(["registry", "add", "http://packages.example", "--token-stdin"], { input: TOKEN });
  expect(clear.stderr).toContain("in the clear");
  expect((await add("two\nlines")).code).toBe(2);
  expect((await cli("registry", "add", "https://me:password@packages.example")).stderr).toContain(
    "no password",
  );
  expect((await add(`${TOKEN}\r\n`)).stdout).toMatch(
    /npm +@team +https:\/\/packages.example\/ +in the vault/,
  );
  expect((await cli("exec", "--", "npm config get @team:registry")).stdout).toBe(
    "https://packages.example/\n",
  );
  expect((await cli("vault", "rotate")).stdout).toContain(
    `1 secret with a new key, which is in ${state}/vault.key`,
  );
  await cli("stop");
  expect(await json("vault", "list")).toMatchObject([{ mask: "********oken" }]);
  await json("project", "rm", "app");
  expect(await json("vault", "list")).toEqual([]);
});
