// The contract of src/gate/sandbox/sandbox.ts: what every backend must do, seen through the real gate.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { addProject, setGrants, setVariables } from "../src/gate/policy/projects.ts";
import { findBubblewrap } from "../src/gate/sandbox/bubblewrap.ts";
import { findRuntime } from "../src/gate/sandbox/runtime.ts";
import { createGate } from "./support/gate.ts";
import { processesWith, scratchFolder, snapshot, writeFiles } from "./support/world.ts";

const SECRET = "s3cret-value";
const PUBLIC_ADDRESS = "93.184.216.34";

/** A web server on the host's loopback, and an internet in which every name leads to it. */
async function website() {
  const seen = { connections: 0, hosts: [] as unknown[], dialled: [] as unknown[] };
  const server = createServer((request, response) => {
    seen.hosts.push(request.headers.host);
    response.end("hello from outside");
  });
  server.on("connection", () => seen.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port }: any = server.address();
  const internet = {
    resolve: async () => [PUBLIC_ADDRESS],
    dial(addresses, wanted) {
      seen.dialled.push([...addresses, wanted]);
      return connect(port, "127.0.0.1");
    },
  };
  return { port, seen, internet };
}

/** Four sleepers that try to get away: plain, nohup, setsid, and an orphan that ignores SIGTERM. */
function family() {
  const marker = `300.${randomInt(1e9, 1e10)}`;
  const sleep = `sleep ${marker}`;
  return {
    command: `${sleep} & nohup ${sleep} >/dev/null 2>&1 & setsid ${sleep} & (trap '' TERM; setsid ${sleep} &)`,
    alive: () => processesWith(`sleep\0${marker}`).length,
  };
}

function startRepository(app) {
  app.git("init", "-q");
  app.git("add", "-A");
  app.git("commit", "-qm", "first");
}

describe.each([
  { name: "bubblewrap", backend: findBubblewrap, module: "bubblewrap.ts" },
  { name: "sandbox-runtime", backend: findRuntime, module: "runtime.ts" },
])("$name", ({ backend, module }) => {
  const open = (files = {}, more = {}) => createGate(files, { backend, ...more });

  /** A host in a process of its own, which runs one command. `inherited` are its descriptors from 3 on. */
  function startHost(command, inherited: any[] = []) {
    const base = scratchFolder();
    const folders = ["root", "home", "privateHome", "privateTmp", "support"];
    const site = Object.fromEntries(folders.map((name) => [name, path.join(base, name)]));
    for (const folder of Object.values(site)) fs.mkdirSync(folder);
    const source = new URL("../src/gate/sandbox/", import.meta.url).href;
    const script = `
      import { existsSync } from "node:fs";
      import { ${backend.name} as find } from "${source}${module}";
      import { SYSTEM_FOLDERS } from "${source}toolchains.ts";
      import { closeInherited } from "${source}descriptors.ts";
      import { Pipes } from "${source}pipes.ts";
      import { Socket } from "node:net";
      closeInherited();
      const pipes = new Pipes(${JSON.stringify(base)});
      const sandbox = await find().open({ ...${JSON.stringify(site)}, pipes, onConnection() {} });
      const layout = { system: SYSTEM_FOLDERS.filter(existsSync), mounts: [], links: [] };
      const { output } = await sandbox.start({ command: process.argv[1], cwd: "/", env: {}, layout });
      new Socket({ fd: output[0], writable: false }).pipe(process.stdout);`;
    const host = spawn(process.execPath, ["--input-type=module", "-e", script, command], {
      stdio: ["ignore", "pipe", "inherit", ...inherited],
    });
    onTestFinished(() => void host.kill("SIGKILL"));
    return host;
  }

  describe("files", () => {
    test("the project is writable, and nothing else appears in it", async () => {
      const app = await open({ "a.txt": "one\n", "old.txt": "" });
      const result = await app.run("cat a.txt; mkdir sub; echo two > sub/b.txt; rm old.txt; ls -A");
      expect(result).toMatchObject({
        code: "ok",
        exitCode: 0,
        text: expect.stringMatching(/^one\na.txt\nsub\n/),
      });
      expect(snapshot(app.root)).toEqual({ "a.txt": "one\n", sub: null, "sub/b.txt": "two\n" });
      expect((await app.run("pwd", { cwd: "sub" })).text).toContain(app.path("sub"));
    });

    test("without the write grant it is read-only, and the result says so", async () => {
      const app = await open({ "a.txt": "one\n" }, { grants: ["read"] });
      const { text } = await app.run("cat a.txt; echo two > a.txt; touch b.txt; rm a.txt");
      expect(text).toMatch(/^one\n/);
      expect(text).toMatch(/Sandbox: .*write/);
      expect(snapshot(app.root)).toEqual({ "a.txt": "one\n" });
    });

    test("the owner's home, other projects and Interlock's state are out of sight", async () => {
      const app = await open();
      writeFiles(app.home, { "diary.txt": SECRET, "code/other/plan.txt": SECRET });
      const other = path.join(app.home, "code/other");
      await addProject(app.gate, { path: other, searchPath: app.env.PATH, proxy: {} });
      const { socket, database, policy } = app.gate.places;
      const server = createServer().listen(socket);
      onTestFinished(() => void server.close());
      await once(server, "listening");
      const paths = [`${app.home}/diary.txt`, `${app.home}/.gitconfig`, `${other}/plan.txt`];
      const before = snapshot(app.home);

      const all = [...paths, socket, database, policy];
      expect(all.filter((each) => fs.existsSync(each))).toEqual(all);
      const seen = await app.run(`for p in ${all.join(" ")} "$PWD"; do test -e $p && echo "sees $p"; done`);
      expect(seen.text.match(/sees .*/g)).toEqual([`sees ${app.root}`]);
      const read = await app.run(`cat ${paths.join(" ")}`);
      expect(read.text).not.toContain(SECRET);
      expect(read.text).toMatch(/Sandbox: .*diary.txt is outside the project/);
      await app.run(`for p in ${paths.join(" ")} ${app.home}/new ../new; do echo x > $p; done`);
      expect(snapshot(app.home)).toEqual(before);
    });

    test("a private home and tmp last between commands, and are not the owner's", async () => {
      const app = await open();
      const name = `kept-${randomInt(1e9)}`;
      await app.run(`echo at home > ~/${name}; echo in tmp > $TMPDIR/${name}`);
      expect((await app.run(`cat ~/${name} $TMPDIR/${name}`)).text).toContain("at home\nin tmp\n");
      expect([app.home, "/tmp"].filter((folder) => fs.existsSync(path.join(folder, name)))).toEqual([]);
    });

    test("denied files are unreadable and unwritable, those made a moment ago included", async () => {
      const app = await open({ "a.txt": "plain\n", "tls/server.key": SECRET, ".ssh/known": SECRET });
      await app.run("true");
      app.write({ "new/[a]*'b/.env.local": SECRET, "new/id_rsa": SECRET });
      const before = snapshot(app.root);
      const files = "tls/server.key .ssh/known new/*/.env.local new/id_rsa";
      const read = await app.run(`cat a.txt ${files}; grep -r s3cret .`);
      expect(read.text).toContain("plain");
      expect(read.text).not.toContain(SECRET);
      expect(read.text).toMatch(/Sandbox: .*server.key/);
      await app.run(`for f in ${files}; do ln "$f" link; mv "$f" moved; echo x > "$f"; rm -f "$f"; done`);
      expect(snapshot(app.root)).toEqual(before);
    });

    test("protected files are readable and unwritable, those made a moment ago included", async () => {
      const app = await open({ ".mcp.json": "{}\n" });
      await app.run("true");
      app.write({ "web/.vscode/tasks.json": "[]\n" });
      const before = snapshot(app.root);
      const { text } = await app.run(
        "for f in .mcp.json web/.vscode/tasks.json; do cat $f; echo x > $f; rm $f; done; touch web/.vscode/new",
      );
      expect(text).toMatch(/^{}\n[^]*^\[]\n/m);
      expect(text).toContain("Sandbox: .mcp.json is protected");
      expect(snapshot(app.root)).toEqual(before);
    });
  });

  test("the environment is the project's own: nothing from the host, nothing from .env", async () => {
    vi.stubEnv("HOST_TOKEN", SECRET);
    onTestFinished(() => void vi.unstubAllEnvs());
    const app = await open({ ".env": `FROM_FILE=${SECRET}\n` });
    const outside = scratchFolder();
    // Any bash that got this variable outside the sandbox would leave a file.
    app.write({ "hook.sh": `touch ${outside}/ran 2>/dev/null\n` });
    const odd = `it's "$(odd)"\n\\ 한글`;
    setVariables(app.gate, "app", { MODE: odd, BASH_ENV: app.path("hook.sh") }, []);
    const { text } = await app.run(`node -p 'JSON.stringify(process.env)'`);
    const env = JSON.parse(text.split("\n")[0] ?? "");
    expect(env.MODE).toBe(odd);
    const ours = `BASH_ENV GIT_CONFIG_SYSTEM GIT_TERMINAL_PROMPT HOME HTTPS_PROXY HTTP_PROXY INTERLOCK_SANDBOX LANG
      MODE NO_PROXY PAGER PATH PWD PYTHONUSERBASE SHELL SHLVL TAR_OPTIONS TERM TMPDIR USER YARN_HTTPS_PROXY YARN_HTTP_PROXY _
      http_proxy https_proxy no_proxy`;
    const relayed = backend === findRuntime ? ["NODE_USE_ENV_PROXY"] : [];
    expect(Object.keys(env).toSorted()).toEqual([...ours.split(/\s+/), ...relayed].toSorted());
    expect((await app.run("cat /proc/*/environ")).text).not.toContain(SECRET);
    expect(snapshot(outside)).toEqual({});
  });

  describe("git", () => {
    test(".git is read-only without the commit grant", async () => {
      const app = await open({ "a.txt": "one\n" });
      startRepository(app);
      const before = snapshot(app.path(".git"));
      const result = await app.run("git log --format=%s; echo two > a.txt; git commit -am second");
      expect(result.text).toMatch(/^first\n[^]*Sandbox: .*commit/);
      expect(result.exitCode).not.toBe(0);
      expect(snapshot(app.path(".git"))).toEqual(before);
    });

    test("with it a commit is made as the owner, and hooks and config stay read-only", async () => {
      const app = await open({ "a.txt": "one\n" });
      startRepository(app);
      await setGrants(app.gate, { project: "app", grants: ["commit"], held: true });
      expect(await app.run("echo two > a.txt; git commit -am second")).toMatchObject({ exitCode: 0 });
      expect(app.git("log", "-1", "--format=%s %an %ae")).toBe("second Test Owner owner@example.com\n");

      const settings = () => [app.read(".git/config"), snapshot(app.path(".git/hooks"))];
      const before = settings();
      const { text } = await app.run(
        "echo x > .git/hooks/pre-commit; echo x >> .git/config; git config a.b c; mv .git/hooks .git/old; mv .git old",
      );
      expect(text).toMatch(/Sandbox: .*hooks/);
      expect(settings()).toEqual(before);
    });
  });

  describe("rules", () => {
    test("allow rules open an outside folder for reading, or for writing", async () => {
      const app = await open();
      writeFiles(app.home, {
        "docs/a.txt": "manual\n",
        "docs/.env": SECRET,
        "out/old.txt": "",
        "b.txt": SECRET,
      });
      app.rule("allow", "read(~/docs/)");
      app.rule("allow", "write(~/out/)");
      const { text } = await app.run(
        `cd ${app.home}; cat docs/a.txt docs/.env b.txt; echo x > docs/a.txt; touch docs/new; echo made > out/new.txt`,
      );
      expect(text).toContain("manual");
      expect(text).not.toContain(SECRET);
      expect(snapshot(`${app.home}/docs`)).toEqual({ "a.txt": "manual\n", ".env": SECRET });
      expect(snapshot(`${app.home}/out`)).toEqual({ "old.txt": "", "new.txt": "made\n" });
    });

    test("a glob opens only the files that it matches", async () => {
      const app = await open();
      writeFiles(app.home, { "notes/a.md": "note\n", "notes/b.txt": SECRET, "notes/deep/c.md": SECRET });
      app.rule("allow", "read(~/notes/*.md)");
      const { text } = await app.run(`cd ${app.home}/notes; cat a.md b.txt deep/c.md; echo x > a.md`);
      expect(text).toMatch(/^note\n/);
      expect(text).not.toContain(SECRET);
      expect(fs.readFileSync(`${app.home}/notes/a.md`, "utf8")).toBe("note\n");
    });

    test("a deny rule leaves its exceptions open", async () => {
      const app = await open({
        "data/users.csv": SECRET,
        "data/deep/more.csv": SECRET,
        "data/README.md": "about\n",
        "gen/a.js": "",
        "gen/notes.txt": "",
      });
      app.rule("deny", "read(data/)", { except: ["data/README.md"] });
      app.rule("deny", "write(*.js)", { except: ["free.js"] });
      app.write({ "gen/free.js": "" });
      const { text } = await app.run(
        "cat data/README.md data/users.csv data/deep/more.csv; echo x | tee gen/* data/users.csv data/new",
      );
      expect(text).toMatch(/^about\n/);
      expect(text).not.toContain(SECRET);
      expect(snapshot(app.path("gen"))).toEqual({ "a.js": "", "free.js": "x\n", "notes.txt": "x\n" });
      expect([app.read("data/users.csv"), app.exists("data/new")]).toEqual([SECRET, false]);
    });
  });

  describe("processes", () => {
    test("output and exit code come back, and there is no input", async () => {
      const app = await open();
      expect(await app.run("echo boom >&2; exit 3")).toMatchObject({
        code: "ok",
        exitCode: 3,
        text: expect.stringMatching(/^boom\n[^]*exit code 3/),
      });
      const result = await app.run(
        "cat && echo one > /dev/stderr && echo two > /dev/stdout && cat <(echo three)",
      );
      expect(result).toMatchObject({ exitCode: 0, text: expect.stringMatching(/^one\ntwo\nthree\n/) });
      expect((await app.run("cat missing.txt")).text).not.toContain("Sandbox:");
    });

    test("a timeout ends the whole tree", async () => {
      const app = await open();
      const { command, alive } = family();
      const running = app.run(`${command}; wait`, { timeoutMs: 1500 });
      await expect.poll(alive).toBe(4);
      expect(await running).toMatchObject({ code: "timed_out", text: expect.stringContaining("1500 ms") });
      await expect.poll(alive, { timeout: 1000 }).toBe(0);
    });

    test("a background command is readable through wait, and stop ends its whole tree", async () => {
      const app = await open();
      const { command, alive } = family();
      const { id, code } = await app.run(
        `${command}; until [ -e go ]; do sleep 0.05; done; echo later; wait`,
        {
          background: true,
        },
      );
      expect(code).toBe("ok");
      await expect.poll(alive).toBe(4);
      app.write({ go: "" });
      await expect.poll(async () => (await app.ask("wait", { id })).text).toContain("later");
      expect((await app.call("stop", { id })).text).toContain("Stopped");
      await expect.poll(alive, { timeout: 1000 }).toBe(0);
    });

    test("nothing outlives a command that ends by itself", async () => {
      const app = await open();
      const { command, alive } = family();
      const running = app.run(`${command}; until [ -e go ]; do sleep 0.05; done`);
      await expect.poll(alive).toBe(4);
      app.write({ go: "" });
      expect(await running).toMatchObject({ exitCode: 0 });
      await expect.poll(alive, { timeout: 1000 }).toBe(0);
    });

    test("commands die with a host that is killed", async () => {
      const { command, alive } = family();
      const host = startHost(`${command}; wait`);
      await expect.poll(alive).toBe(4);
      host.kill("SIGKILL");
      await expect.poll(alive).toBe(0);
    });

    test("a descriptor that the host inherited does not reach a command", async () => {
      const folder = scratchFolder();
      writeFiles(folder, { "diary.txt": SECRET });
      const fd = fs.openSync(`${folder}/diary.txt`, "r");
      onTestFinished(() => fs.closeSync(fd));
      const host = startHost("cat <&99; ls /proc/$$/fd; echo done", [...Array(96).fill("ignore"), fd]);
      let output = "";
      host.stdout?.on("data", (chunk) => (output += chunk));
      await expect.poll(() => output).toContain("done");
      expect(output).toMatch(/^.*Bad file descriptor\n0\n1\n2\ndone\n$/);
    });
  });

  describe("network", () => {
    test("there is no direct way out, and the result says so", async () => {
      const { port, seen, internet } = await website();
      const app = await open({}, { internet });
      const direct = await app.run(`curl -sS --noproxy '*' http://127.0.0.1:${port}/`);
      expect(direct).toMatchObject({ exitCode: 7, text: expect.stringContaining("Sandbox: localhost") });
      const interfaces = await app.run(`node -p 'Object.keys(os.networkInterfaces()).join()'`);
      expect(interfaces.text).toMatch(/^lo\n/);
      expect(seen.connections).toBe(0);
    });

    test("an allowed connection goes through the proxy, and a denied one goes nowhere", async () => {
      const { seen, internet } = await website();
      const app = await open({}, { internet });
      app.rule("allow", "net(good.example)");
      app.rule("deny", "net(bad.example)");
      const denied = await app.run("curl -fsS http://bad.example/");
      expect(denied.text).toMatch(/403[^]*Sandbox: .*bad\.example/);
      const anonymous = await app.run('curl -fsS --proxy "http://${HTTP_PROXY#*@}" http://good.example/');
      expect(anonymous.text).toContain("407");
      expect(seen).toEqual({ connections: 0, hosts: [], dialled: [] });

      const allowed = await app.run(
        "curl -fsS http://good.example/ && curl -fsS --proxytunnel http://good.example/",
      );
      expect(allowed).toMatchObject({ exitCode: 0, text: expect.stringMatching(/^(hello from outside){2}/) });
      expect(seen.hosts).toEqual(["good.example", "good.example"]);
      expect(seen.dialled).toEqual([
        [PUBLIC_ADDRESS, 80],
        [PUBLIC_ADDRESS, 80],
      ]);
    });
  });
});

test("sandbox-runtime refuses what it cannot guarantee", async () => {
  const app = await createGate({}, { backend: findRuntime });
  const sandbox = await app.gate.projects.workspace(app.root).sandbox(app.gate.backend);
  await expect(sandbox.expose(3000, 0)).rejects.toMatchObject({ code: "unavailable" });
  fs.writeFileSync(Buffer.from(`${app.root}/caf\u00E9.key`, "latin1"), SECRET);
  expect(await app.run("touch ran")).toMatchObject({
    code: "unavailable",
    text: expect.stringContaining("rename"),
  });
  expect(app.exists("ran")).toBe(false);
});
