// What `project add` proposes, and the team's profile, through the real command.
import fs from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { terminal } from "./support/terminal.ts";
import { createWorld } from "./support/world.ts";

const FILES = {
  ".gitignore": ".env\n",
  "compose.yaml": `x-store: &store { ports: ["127.0.0.1:\${CACHE_PORT:-6379}:6379"] }
services:
  db: { image: postgres, ports: ["\${DB_PORT:-5432}:5432", "53:53/udp", 9000] }
  cache: { <<: *store, image: valkey }
  mail: { image: mail, ports: [{ target: 1025, published: "1026" }] }
  engine: { image: docker, ports: ["2375:2375"] }
  web: { build: ., ports: ["3000:3000"] }
  app: { image: app, ports: ["4000:4000", "9222:5432", "192.168.1.5:7003:1"] }
`,
  "compose.override.yml": "services: { web: { ports: ['3001:3000'] } }\n",
  "docker/production/compose.yml": "services: { db: { ports: ['7004:1'] } }\n",
  "package-lock.json": '{ "funding": {\n  "url": "https://sponsor.example/"\n} }\n',
  ".env": `DB_HOST=localhost
DB_PORT=5433
PORT=4000
DB_PASSWORD=local-only
SEARCH_URL=http://localhost:9200
QUEUE_URL=amqp://guest:guest@127.0.0.1
VITE_TITLE=Shop
VITE_MAPS_KEY=hidden-one
LIVE_DATABASE_URL=postgres://app:hidden-two@db.example/app
SIGNING=hidden-three
`,
  ".env.production": "PORT=80\n",
  "uv.lock": 'sdist = { url = "https://files.example/a-1.tar.gz" }\n',
};

async function unadded(files: any = FILES) {
  const world = await createWorld(files, { add: false });
  world.git("init", "-q");
  const settings = () => parse(fs.readFileSync(world.policyFile, "utf8")).projects.app;
  return {
    ...world,
    settings,
    rules: () => (settings().rules ?? []).map((rule) => Object.entries(rule)[0]?.join(" ")),
  };
}

test("a yes on the terminal applies all that was shown, and then there is nothing left to propose", async () => {
  const world = await unadded();
  const screen = terminal(world, "project", "add", ".");
  for (const text of [
    "Agents can commit",
    "docker compose up",
    "localhost:5433 (db in compose.yaml)",
    "Hidden: VITE_MAPS_KEY",
    "[y/N]",
  ])
    await screen.sees(text);
  expect(world.settings().grants).toEqual(["read", "write"]);
  screen.type("y\r");
  await screen.sees("Applied");
  expect(world.settings()).toMatchObject({
    grants: ["read", "write", "terminal", "commit"],
    envFiles: {
      ".env": {
        keys: ["DB_HOST", "DB_PORT", "PORT", "DB_PASSWORD", "SEARCH_URL", "QUEUE_URL", "VITE_TITLE"],
      },
    },
    worktreeFiles: [".env"],
    worktreeSetup: "npm ci && uv sync --frozen",
  });
  // Where npm is installed, it names its own registry too.
  expect(world.rules().filter((rule) => /localhost|example/.test(rule))).toEqual([
    ...[5433, 6379, 1026, 5672].map((port) => `allow net(localhost:${port})`),
    "allow net(files.example)",
  ]);
  expect(Object.keys(world.settings().envFiles)).toEqual([".env"]);
  expect(fs.readFileSync(world.policyFile, "utf8")).not.toMatch(/hidden-|local-only/);
  expect((await world.json("project", "add", ".")).proposal).toMatchObject({ changes: [], applied: false });
});

test("without a yes, nothing but the folder is added", async () => {
  const world = await unadded();
  const screen = terminal(world, "project", "add", ".");
  await screen.sees("[y/N]");
  screen.type("\r");
  await screen.sees("Not applied");
  const piped = await world.run(["project", "add", "."], { input: "y\n" });
  expect(piped).toMatchObject({ code: 0, stderr: expect.stringContaining("--yes") });
  expect(Object.keys(world.settings()).join()).toMatch(/^path,grants,searchPath(,toolchains)?$/);
  expect(world.settings().grants).toEqual(["read", "write"]);

  await world.json("project", "add", ".", "--yes", "--grant", "read", "--skip", "env,registries");
  expect([world.settings().grants, world.settings().envFiles, world.rules().length]).toEqual([
    ["read"],
    undefined,
    4,
  ]);
});

test("a yes does not cover what changed while the question was on the screen", async () => {
  const world = await unadded();
  const screen = terminal(world, "project", "add", ".");
  await screen.sees("[y/N]");
  world.write({ "compose.override.yaml": "services: { x: { ports: ['2222:22'] } }" });
  screen.type("y\r");
  await screen.sees("was not applied");
  expect([world.settings().grants, world.rules()]).toEqual([["read", "write"], []]);
});

test("files as Windows saves them give the same proposal, and a broken one is named", async () => {
  const saved = Object.entries(FILES).map(([name, text]) => [name, `\uFEFF${text.replaceAll("\n", "\r\n")}`]);
  const [clean, windows] = [
    await unadded(),
    await unadded({ ...Object.fromEntries(saved), "db/compose.yml": "a: [" }),
  ];
  const [{ proposal: expected }, { proposal }] = await Promise.all(
    [clean, windows].map((each) => each.json("project", "add", ".")),
  );
  expect(proposal.changes).toEqual(expected.changes);
  expect(proposal.notes).toContainEqual(expect.stringContaining("db/compose.yml"));
});

const PROFILE = `version: 1
grants: [commit]
rules:
  - allow: net(localhost:5432)
  - deny: read(dumps/**)
  - deny: net(tracker.example)
worktreeSetup: make
`;

test("a team's profile counts only once it is accepted by its digest, and a change shows as a diff", async () => {
  const world = await unadded({ ".interlock/profile.yaml": PROFILE });
  const { cli, json, write, settings, rules } = world;
  expect((await cli("project", "add", ".", "--yes", "--skip", "commit")).stderr).toContain(
    "interlock project profile",
  );
  await json("rule", "add", "deny", "net(tracker.example)", "--project", "app");
  const { profile } = await json("project", "profile");
  expect((await cli("project", "profile", "--accept", "abc")).code).toBe(1);
  expect([settings().grants, rules()]).toEqual([["read", "write"], ["deny net(tracker.example)"]]);

  await json("project", "profile", "--accept", profile.digest);
  expect(settings()).toMatchObject({ grants: ["read", "write", "commit"], worktreeSetup: "make" });
  write({ ".interlock/profile.yaml": `\uFEFF${PROFILE.replaceAll("\n", "\r\n")}` });
  expect(await json("project", "list")).toMatchObject([{ newProfile: false }]);

  write({ ".interlock/profile.yaml": "version: 1\nrules:\n  - allow: net(*)\n  - deny: read(dumps/**)\n" });
  expect((await cli("status")).stdout).toContain("profile is new or changed");
  expect((await cli("project", "profile", "--accept", profile.digest)).code).toBe(1);
  expect(rules()).not.toContain("allow net(*)");
  const screen = terminal(world, "project", "profile");
  for (const text of [
    "-  - allow: net(localhost:5432)",
    "+  - allow: net(*)",
    "No longer: allow net(localhost:5432)",
    "Risk: net(*): Commands can send",
    "[y/N]",
  ])
    await screen.sees(text);
  screen.type("y\r");
  await screen.sees("Accepted");
  expect([rules(), settings().worktreeSetup]).toEqual([
    ["deny net(tracker.example)", "deny read(dumps/**)", "allow net(*)"],
    undefined,
  ]);
});

test("a broken profile is reported with its line; a printed one is whole; none can name the owner's keys", async () => {
  const { cli, json, write } = await unadded();
  await json("project", "add", ".", "--yes");
  write({ ".interlock/profile.yaml": (await cli("project", "profile", "--print")).stdout });
  expect(await json("project", "profile")).toMatchObject({
    changes: [{ text: expect.stringContaining("Accept") }],
    notes: [],
  });
  write({ ".interlock/profile.yaml": "version: 1\nenv: { NODE_OPTIONS: x }\n" });
  expect((await cli("project", "profile")).stderr).toMatch(/line 2.*env/);
  write({ ".interlock/profile.yaml": "version: 1\nsshCommand: sh\n" });
  expect(await cli("project", "profile")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/profile.yaml, line 2.*sshCommand/),
  });
});

test("a new worktree is set up in its sandbox, and a failure is told", async () => {
  const { cli, json, git, home } = await unadded({ "a.txt": "" });
  git("commit", "-qm", "first", "--allow-empty");
  await json("project", "add", ".");
  await json(
    "worktree",
    "setup",
    "echo made $INTERLOCK_SANDBOX | tee made ~/leak; test $(git branch --show-current) = one",
  );
  const made = await cli("worktree", "new", "one");
  expect([made.code, made.stderr.split("\n")[0], fs.existsSync(`${home}/leak`)]).toEqual([
    0,
    "made 1",
    false,
  ]);
  expect(fs.readFileSync(`${made.stdout.trim()}/made`, "utf8")).toBe("made 1\n");
  expect(await cli("worktree", "new", "two")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("set-up command failed"),
  });
  expect(await json("worktree", "new", "three", "--no-setup")).not.toHaveProperty("setup");
});
