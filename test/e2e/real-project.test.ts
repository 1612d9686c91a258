// One confirmation, and an agent takes a real project from install to a signed commit without leaving the sandbox.
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SHOP_NAME } from "../support/real-project/files.ts";
import { createRealProject } from "../support/real-project/project.ts";
import { terminal } from "../support/terminal.ts";
import { createWorld, snapshot } from "../support/world.ts";

const ORDERS = "packages/api/orders.js";
const HOOK_RAN = "pre-commit sandbox=1\n";
const SIGNED = /Good "git" signature for owner@example.com/;
const SYSTEM_FOLDERS = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix /snap /proc /sys /dev";

/** Names each readable file, environment and command line that holds one of `texts`, without spelling any out. */
function searchFor(texts) {
  const patterns = texts.map((text) => `-e '${text.replace(/./g, "[$&]")}'`).join(" ");
  const prune = SYSTEM_FOLDERS.replaceAll(/\S+/g, "-path $& -prune -o");
  const files = `find / /dev/shm ${prune} -type f -readable -print0`;
  const processes = "printf '%s\\0' /proc/[0-9]*/environ /proc/[0-9]*/cmdline";
  return `{ ${files}; ${processes}; } 2>/dev/null | LC_ALL=C xargs -0 grep -lsa ${patterns}; echo searched`;
}

/** The names of the secrets that `text` holds. */
const leaked = (secrets, text) => Object.keys(secrets).filter((name) => text.includes(secrets[name]));

test("a real project goes from install to a signed commit, with no question and no secret shown", async () => {
  const world = await createWorld({}, { add: false });
  const cleanUp = new DisposableStack();
  onTestFinished(() => cleanUp.dispose());
  const { database, registry, secrets, asOwner } = await createRealProject(cleanUp, world);
  const lockfile = world.read("pnpm-lock.yaml");
  const results: unknown[] = [];
  expect(world.exists("node_modules")).toBe(false);
  for (const name of ["pg", "@example/money/-/money-1.2.0.tgz"])
    expect((await fetch(registry.url + name)).status).toBe(401);

  async function agentIn(project) {
    const agent = await world.agent({ project, wait: 50 });
    async function call(tool, input) {
      const result = await agent.call(tool, input);
      results.push(result.raw);
      return result;
    }
    async function run(command) {
      const result = await call("run", { command });
      expect(result, `${command}\n${result.text}`).toMatchObject({ code: "ok", exitCode: 0 });
      return result.text;
    }
    return { call, run };
  }

  /** The owner's own git must find the commit signed, and the hook must have run once more. */
  async function commit({ run }, folder, subject) {
    const log = path.join(folder, "hooks.log");
    const before = fs.existsSync(log) ? fs.readFileSync(log, "utf8") : "";
    await run(`echo '// ${subject}' >> ${ORDERS} && git add --all && git commit --message '${subject}'`);
    expect(fs.readFileSync(log, "utf8")).toBe(before + HOOK_RAN);
    expect(await asOwner(`git -C '${folder}' verify-commit HEAD`)).toMatch(SIGNED);
    expect(world.git("-C", folder, "show", "--name-only", "--format=%s")).toBe(`${subject}\n\n${ORDERS}\n`);
  }

  async function expectNoSecretInSandbox({ run }, folder) {
    // The same search does find what is there, in a file and in the environment.
    const found = await run(searchFor([SHOP_NAME, "INTERLOCK_SANDBOX=1"]));
    expect(found).toContain(`${folder}/.env\n`);
    expect(found).toMatch(/^\/proc\/\d+\/environ$/m);
    expect(await run(searchFor(Object.values(secrets)))).toBe("searched\n[exit code 0]");
  }

  // The one confirmation.
  const owner = terminal(world, "project", "add", ".");
  const proposal = [
    "commit",
    "~/.ssh/id_ed25519.pub",
    `localhost:${database.port}`,
    "VITE_SHOP_NAME, VITE_API_PATH, DATABASE_URL",
    "Hidden: PAYMENT_SECRET_KEY, SESSION_SECRET",
    registry.url,
    "pnpm install",
    "Apply this? [y/N]",
  ];
  for (const part of proposal) await owner.sees(part);
  owner.type("y\r");
  await expect.poll(owner.exitCode).toBe(0);

  // Install, build and test.
  const agent = await agentIn("app");
  expect(await agent.run("pnpm install")).toMatch(/reused 0, downloaded [1-9]/);
  await agent.run("pnpm build");
  expect(Object.values(snapshot(world.path("apps/web/dist"))).join()).toContain(SHOP_NAME);
  expect(await agent.run("pnpm test")).toMatch(/^# pass 1$/m);
  expect(database.query("select item, price from orders")).toEqual(["rope|EUR 12.50"]);
  expect(await agent.run("pnpm e2e")).toContain("1 passed");

  // A hook that fails stops the commit; one that passes lets it be signed.
  const begun = world.git("rev-parse", "HEAD");
  const stopped = await agent.call("run", { command: `echo '}' >> ${ORDERS} && git commit -am Break` });
  expect(stopped).toMatchObject({ code: "ok", exitCode: 1, text: expect.stringContaining("SyntaxError") });
  expect(world.read("hooks.log")).toBe(HOOK_RAN);
  expect(world.git("rev-parse", "HEAD")).toBe(begun);
  await agent.run(`git restore ${ORDERS}`);
  await commit(agent, world.root, "Explain orders");

  // Owner and sandbox take turns, and neither throws away what the other installed.
  const mark = "node_modules/.pnpm/node_modules/pg/mark";
  world.write({ [mark]: "" });
  for (const install of [asOwner, agent.run]) {
    expect(await install("pnpm install")).not.toMatch(/recreat|purg/i);
    // Without this record, pnpm looks at the whole installation again.
    await install("rm node_modules/.pnpm-workspace-state-v1.json && pnpm install");
    expect(world.exists(mark)).toBe(true);
    await install("pnpm build");
  }
  expect(world.read("pnpm-lock.yaml")).toBe(lockfile);
  await commit(agent, world.root, "Explain them again");

  // A new worktree is ready for work.
  const worktree = await world.json("worktree", "new", "task");
  results.push(worktree);
  const second = await agentIn("app/task");
  expect(fs.existsSync(path.join(worktree.path, "packages/api/node_modules/pg"))).toBe(true);
  await second.run("pnpm build && pnpm test && pnpm e2e");
  expect(database.query("select count(*) from orders")).toEqual(["2"]);
  await commit(second, worktree.path, "Work apart");

  // No secret is to be found: by a command, in a result, or in what the host keeps.
  await expectNoSecretInSandbox(agent, world.root);
  await expectNoSecretInSandbox(second, worktree.path);
  await agent.call("run", {
    command: "cat .env ~/.npmrc ~/.ssh/id_ed25519; env; pnpm config list; git config -l",
  });
  expect(leaked(secrets, JSON.stringify(results))).toEqual([]);

  const audit = await world.json("audit", "--limit", "5000");
  const verdicts = audit.filter(({ event }) => event === "verdict");
  expect(verdicts).toContainEqual(expect.objectContaining({ tool: "run", summary: "pnpm install" }));
  expect(verdicts.filter(({ verdict, outside }) => verdict !== "allow" || outside)).toEqual([]);
  expect(audit.filter(({ event }) => event === "answer")).toEqual([]);
  expect(leaked(secrets, JSON.stringify(audit))).toEqual([]);

  const { logFile, policyFile } = await world.json("status");
  for (const file of [logFile, policyFile])
    expect(leaked(secrets, fs.readFileSync(file, "utf8"))).toEqual([]);
  const state = Object.entries<any>(snapshot(world.state));
  const { token, signingKey } = secrets;
  expect(
    state.filter(([, text]) => text && leaked({ token, signingKey }, text).length > 0).map(([name]) => name),
  ).toEqual([]);
}, 180_000);
