import fs from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { maskerOf } from "../src/gate/env-files/mask.ts";
import { createGate } from "./support/gate.ts";
import { createWorld, snapshot } from "./support/world.ts";

const ENV = `# old: commented-secret
PORT=3000 # was: trailing-secret
export NAME='two words'
API_KEY=api-key-value
PIN=1234
NODE_ENV=development
DATABASE_URL="postgres://app:db-p@ssword@localhost/app"
PEM="line-one-of-key
line-two-of-key"
`;
const HIDDEN = /-secret|api-key-value|=.?1234|p(@|%40)ssword|of-key/;

async function choosing(choice, files: any = { ".env": ENV }, name = ".env") {
  const app = await createGate(files, { grants: ["read", "write", "commit"] });
  await app.owner("project.envFiles", { paths: [name], choice });
  return app;
}

test.each([
  ["clean", Buffer.from(ENV)],
  ["with a BOM and CRLF", Buffer.from(`\uFEFF${ENV.replaceAll("\n", "\r\n")}`)],
  ["in UTF-16", Buffer.from(`\uFEFF${ENV}`, "utf16le")],
  ["with a quote left open", Buffer.from(ENV.replace("PIN=1234", 'PIN="1234'))],
])("chosen keys of a file that is %s are there, and nothing else of it", async (_, content) => {
  const { run, path } = await choosing({ keys: ["PORT", "NAME"] }, { ".env": content });
  const { text } = await run(
    `. ./.env; echo "$PORT/$NAME"; cat .env; grep -rs '' /run/interlock ~ /tmp/*.env; echo x >> .env`,
  );
  expect(text).toMatch(/^3000\/two words\n/);
  expect(text).not.toMatch(HIDDEN);
  expect(fs.readFileSync(path(".env"))).toEqual(content);
});

test("a masked file works for commands, and its values are kept out of all that they print", async () => {
  const { run, call, gate, state } = await choosing("masked");
  const print = `node --env-file=.env -e 'const e = process.env; console.log(e.API_KEY.length, e.API_KEY, JSON.stringify(e.PEM), encodeURIComponent(e.DATABASE_URL), "in " + e.NODE_ENV); console.error(new URL(e.DATABASE_URL).href)'`;
  const slowly = "printf api-key; sleep 0.1; printf -- '-value api-ke'";
  let streamed = "";
  const audience = { output: (_, chunk) => void (streamed += chunk) };
  const { text } = await call("run", { command: `${print}; cat .env; ${slowly}` }, { audience });
  expect(text).toMatch(/^13 \[masked] "\[masked]" \[masked] in development\n/);
  expect(text).toContain("PIN=[masked]\n");
  expect(text).toContain("[masked] api-ke\n");
  for (const shown of [text, streamed, JSON.stringify(gate.audit.list({}, 99))])
    expect(shown).not.toMatch(HIDDEN);

  const { id } = await run("for i in $(seq 3000); do grep API_KEY .env; done");
  expect((await call("wait", { id, offset: 0 })).text).toContain("API_KEY=[masked]");
  expect(JSON.stringify([snapshot(`${state}/outputs`), snapshot(`${state}/run`)])).not.toMatch(
    /api-key-value/,
  );
});

test.each(["masked", { keys: ["PORT"] }])(
  "with %j, file tools stay denied, whatever the file's name",
  async (choice) => {
    const { call, run } = await choosing(choice, { "config/app.vars": ENV }, "config/app.vars");
    expect((await call("read", { path: "config/app.vars" })).code).toBe("not_authorized");
    expect((await call("write", { path: "config/app.vars", content: "" })).code).toBe("not_authorized");
    expect((await call("search", { pattern: "API_KEY" })).text).not.toContain("api-key");
    expect((await run(". config/app.vars; echo $((PORT + 1))")).text).toMatch(/^3001/);
  },
);

test("a value is masked as programs read it, however long, and a short one only beside its own key", async () => {
  const lines = [
    "HASHED=hashed-secret#note",
    'SEMI="semi-secret";',
    String.raw`ESCAPED="esc\"aped-secret"`,
    String.raw`DOLLAR=dol\$lar-secret`,
    "URL=db://app:url%40-secret@localhost",
    `JSON='{"private_key":"inner-secret"}'`,
    `LONG=${"a1".repeat(50_000)}-secret`,
    "CI=1",
    "declare -x DECLARED=declared-secret",
    "PEM=-----BEGIN KEY-----\nsecret/body\nsecretTail=\n-----END KEY-----",
    'MANY={\n  "private_key": "json-secret"\n}',
  ];
  const { run } = await choosing("masked", { ".env": lines.join("\n") });
  const node = `node --env-file=.env -p 'const e = process.env; [e.HASHED, decodeURIComponent(new URL(e.URL).password), JSON.parse(e.JSON)]'`;
  const { text } = await run(
    `${node}; cat .env; . <(head -n 9 .env); echo $SEMI $ESCAPED $DOLLAR $LONG; echo ASCI=12 CI=1`,
  );
  expect(text).not.toContain("secret");
  expect(text).toContain("[masked] [masked] [masked] [masked]\nASCI=12 CI=[masked]\n");
});

test("a key that was proposed as harmless is hidden again once its value is not", async () => {
  const files = {
    ".env":
      "DATABASE_URL=postgres://app:${DB_SECRET}@localhost/app\nDB_SECRET=local\nDRIVER=smtp\nOTHER=x\nPROXY=http://me:pw@localhost:3128\nPROD_URL=postgres://a:b@localhost:6543/a\nVIA=postgres://a:b@localhost/a?host=/cloud\nZk3x=\n",
    ".env.example": "DRIVER=smtp\nOTHER=\n",
  };
  const { consent, run, write } = await createGate(files);
  await consent("env");
  expect((await run("grep -o '^[A-Z_]*' .env")).text).toMatch(/^DATABASE_URL\nDB_SECRET\nDRIVER\n\[/);
  write({ ".env": "DATABASE_URL=postgres://app:live-secret@db.example/app\nDRIVER=smtp\n" });
  write({ ".env.example": "DATABASE_URL=postgres://app:live-secret@db.example/app\n" });
  const { text } = await run("cat .env");
  expect(text).toMatch(/DRIVER=smtp[^]*no longer shows DATABASE_URL/);
  expect(text).not.toContain("live-secret");
});

test("a choice lifts no rule of the owner's, nor the one on keys", async () => {
  const { run, callIn, rule, owner } = await choosing("masked", { ".env": ENV, "tls.key": "A=key-material" });
  rule("deny", "read(.env)", { agent: "other" });
  const command = "grep -c API_KEY .env";
  expect([(await run(command)).text[0], (await callIn("app", "run", { command }, "other")).text[0]]).toEqual([
    "1",
    "0",
  ]);
  await expect(owner("project.envFiles", { paths: ["tls.key"], choice: "masked" })).rejects.toThrow("*.key");
});

test.each(["masked", { keys: ["PORT"] }])(
  "with %j, git takes a tracked file as unchanged",
  async (choice) => {
    const { run, git, sh } = await choosing(choice, { ".env": ENV.replaceAll("\n", "\r\n") });
    sh("git init -q; git add -A; git commit -qm first");
    expect((await run("git status --short; touch a; git add -A; git commit -qm second")).text).toMatch(
      /^\[change/,
    );
    expect(git("show", "--format=", "--name-only")).toBe("a\n");
  },
);

test("the command lists the files, and names what is wrong with a choice", async () => {
  const { cli, json } = await createWorld({ ".env": ENV, "web/.env.local": "A=1\n", ".env.example": "" });
  await json("project", "env-file", ".env", "--keys", "PORT, NAME");
  expect(await json("project", "env-file")).toEqual([
    { id: ".env", choice: { keys: ["PORT", "NAME"] } },
    { id: "web/.env.local", choice: "stand-in" },
  ]);
  expect((await cli("project", "env-file", ".env", "--keys", "port")).stderr).toMatch(
    /no key port.*\n.*PORT/,
  );
  expect((await cli("project", "env-file", "../x", "--masked")).stderr).toContain("outside the project");
  await json("project", "env-file", ".env", "--stand-in");
  expect((await cli("exec", "--", "cat .env")).stdout).not.toContain("3000");
});

test("however output is cut into chunks, it is masked the same", async () => {
  const newMask = maskerOf(new Map(["aab", "aabab", "bé"].map((value) => [value, "[masked]"])));
  const through = (chunks) => {
    const mask = newMask();
    return Buffer.concat([...chunks, undefined].map((chunk) => mask(chunk))).toString();
  };
  await fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom("a", "b", "é", "\n"), maxLength: 30 }),
      fc.nat(5),
      (text, size) => {
        const bytes = Buffer.from(text);
        const chunks = Array.from(bytes, (_, at) => bytes.subarray(at * (size + 1), (at + 1) * (size + 1)));
        expect(through(chunks)).toBe(text.replace(/aabab|aab|bé/g, "[masked]"));
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
