import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { dataOf } from "./config.ts";
import { CLIENT_NAMES, type ClientName, connect, connections, disconnect, type Place } from "./connection.ts";
import { valueAt } from "./format.ts";

const LOCAL = "app/.claude/settings.local.json";
const CODEX = "app/.codex/config.toml";
const DESKTOP = "home/.config/Claude/claude_desktop_config.json";
const NOTED = '\uFEFF{\r\n\t// mine\r\n\t"mcpServers": { "db": { "command": "db" } }, // too\r\n}';
const EXISTING = {
  "home/.claude.json": '{\n    "theme": "dark",\n    "projects": {}\n}',
  [LOCAL]: '{"permissions": {"deny": ["Bash"], "allow": []}}\n',
  "home/.codex/config.toml":
    '# mine\r\nmodel = "x" # why\r\n\r\n[projects."/b"]\r\ntrust_level = "trusted"\r\n',
  [CODEX]: 'approval_policy = "on-request"\n\n# these\n[features]\nshell_tool = true # needed\n',
  "app/.gemini/settings.json": NOTED,
  "app/.cursor/mcp.json": NOTED,
  [DESKTOP]: NOTED,
};

let root: string;
let place: Place;

beforeEach(() => {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "interlock-clients-")));
  place = { home: at("home"), env: { PATH: process.env.PATH }, platform: "linux", stateFolder: at("state") };
  for (const folder of ["home", "app", "other"]) fs.mkdirSync(at(folder));
  git("init", "--quiet");
});
afterEach(() => fs.rmSync(root, { recursive: true }));

const at = (path: string) => join(root, path);
const read = (path: string) => fs.readFileSync(at(path), "utf8");
const setting = (path: string, ...keys: string[]) => valueAt(dataOf(path, read(path)), keys);
const git = (...args: string[]) =>
  execFileSync("git", args, { cwd: at("app"), env: { ...place.env, HOME: place.home }, encoding: "utf8" });

function write(files: Record<string, string | Uint8Array>) {
  for (const [path, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), text);
  }
}

function link(client: ClientName, { folder = "app", name = folder, keepTools = false }: LinkOptions = {}) {
  const server = { command: "/bin/node", args: ["interlock", "mcp", "--project", name], env: { A: "b" } };
  return connect(place, client, { name, path: at(folder) }, server, { keepTools });
}
type LinkOptions = { folder?: string; name?: string; keepTools?: boolean };

function snapshot() {
  const paths = fs
    .readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((path) => !path.startsWith("state"));
  return Object.fromEntries(
    paths.map((path) => {
      const stats = fs.lstatSync(at(path));
      return [path, [stats.mode, stats.isFile() ? read(path) : null]];
    }),
  );
}

const later = (path: string, text: string) =>
  path.endsWith(".toml") ? `later = 1\n${text}` : text.replace("{", '{"later": 1,');
const words = (text: string) => text.split(/\s+/).filter(Boolean);
const geminiDistrusts = (answers: object) => {
  write({ "home/.gemini/trustedFolders.json": JSON.stringify(answers) });
  return link("gemini").gaps.some((gap) => gap.includes("does not trust"));
};

describe.each(CLIENT_NAMES)("%s", (client) => {
  test.each([
    ["no config", {}],
    ["existing config", EXISTING],
  ])("with %s, connects once and disconnects byte for byte", (_, files) => {
    write(files);
    const before = snapshot();
    const connection = link(client);
    const connected = snapshot();
    expect(connected).not.toEqual(before);
    expect(connection.gaps.join()).not.toContain("has lost");
    expect(connections(place)).toEqual([connection]);

    link(client);
    expect(snapshot()).toEqual(connected);
    expect(link(client, { keepTools: true }).guarded).toBe(false);
    link(client);
    expect(snapshot()).toEqual(connected);

    expect(disconnect(place, client, "app").toSorted()).toEqual(connection.files.toSorted());
    expect(snapshot()).toEqual(before);
    expect(connections(place)).toEqual([]);
  });

  test("disconnecting keeps later edits, and everything that was there before", () => {
    write(EXISTING);
    const { files } = link(client);
    const edited = Object.keys(EXISTING).filter((path) => files.includes(at(path)));
    for (const path of edited) write({ [path]: later(path, read(path)) });
    disconnect(place, client, "app");
    for (const path of edited) expect(words(read(path))).toEqual(words(later(path, EXISTING[path])));
  });

  test("two projects come and go independently", () => {
    const before = snapshot();
    link(client);
    const other = link(client, { folder: "other" });
    disconnect(place, client, "app");
    expect(connections(place)).toEqual([other]);
    disconnect(place, client, "other");
    expect(snapshot()).toEqual(before);
  });

  test("leaves nothing for git to commit", () => {
    link(client);
    expect(git("status", "--porcelain")).toBe("");
  });
});

describe("refusals change nothing", () => {
  test.each([
    ["claude", LOCAL, '{\n  "a": 1\n  "b": 2\n}', /settings\.local\.json:3 /],
    ["claude", LOCAL, "[]", /settings\.local\.json:1 /],
    ["claude", LOCAL, '{"permissions": {"deny": "Bash"}}', /cannot be changed safely/],
    ["claude", LOCAL, '{"permissions": {}, "permissions": {}}', /cannot be changed safely/],
    ["claude", LOCAL, Buffer.from("\uFEFF{}", "utf16le"), /not UTF-8/],
    ["codex", "home/.codex/config.toml", "a = 1\nb = = 2\n", /config\.toml:2 /],
    ["codex", CODEX, "features = true\n", /cannot be changed safely/],
  ] as const)("%s with a broken %s (%#)", (client, path, text, message) => {
    write({ [path]: text });
    const before = snapshot();
    expect(() => link(client)).toThrow(message);
    expect(snapshot()).toEqual(before);
    expect(connections(place)).toEqual([]);
  });

  test("a file that cannot be written, after one that could", () => {
    write({ [LOCAL]: "{}" });
    fs.chmodSync(at(LOCAL), 0o444);
    const before = snapshot();
    expect(() => link("claude")).toThrow(/read-only/);
    expect(snapshot()).toEqual(before);
    expect(connections(place)).toEqual([]);
  });

  test.each([
    ["app/.claude", "other"],
    [LOCAL, "other/absent.json"],
    ["app/.git/info", "other"],
  ])("a link at %s", (path, target) => {
    fs.rmSync(at(path), { recursive: true, force: true });
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.symlinkSync(at(target), at(path));
    const before = snapshot();
    expect(() => link("claude")).toThrow(/symbolic link/);
    expect(snapshot()).toEqual(before);
  });

  test("one folder under two names", () => {
    link("claude");
    const before = snapshot();
    expect(() => link("claude", { name: "alias" })).toThrow(/claude to app/);
    expect(snapshot()).toEqual(before);
  });

  test("disconnecting what is not connected", () => {
    expect(() => disconnect(place, "codex", "app")).toThrow(expect.objectContaining({ code: "not_found" }));
  });
});

describe("status", () => {
  test.each(CLIENT_NAMES)("%s is called guarded only if it can be", (client) => {
    expect(link(client).guarded).toBe(client === "claude" || client === "codex");
  });

  test.each([
    ["claude", LOCAL, (text: string) => text.replace('"Bash",', ""), /has lost .* permissions\.deny/],
    ["claude", LOCAL, (text: string) => `// note\n${text}`, /ignores .* comment/],
    ["claude", LOCAL, () => "{", /json:1 has a syntax error/],
    [
      "claude",
      "home/.claude.json",
      (text: string) => text.replace("{", '{"mcpServers":{"db":{}},'),
      /servers .*: db/,
    ],
    ["codex", CODEX, (text: string) => text.replace("shell_tool = false", "shell_tool = true"), /shell_tool/],
    [
      "codex",
      "home/.codex/config.toml",
      (text: string) => text.replace('"trusted"', '"untrusted"'),
      /not trust/,
    ],
    ["codex", "home/.codex/config.toml", () => "", /trust_level/],
  ] as const)("%s shows a later change to %s", (client, path, change, gap) => {
    link(client);
    write({ [path]: change(read(path)) });
    expect(connections(place)).toMatchObject([{ guarded: false, gaps: [expect.stringMatching(gap)] }]);
  });

  test("connecting again mends a setting that was lost", () => {
    link("claude");
    fs.rmSync(at(LOCAL));
    expect(connections(place)[0].next).toContain("interlock connect claude");
    expect(link("claude").guarded).toBe(true);
  });

  test("Gemini CLI's trust is read from the nearest folder that has an answer", () => {
    expect(geminiDistrusts({})).toBe(true);
    expect(geminiDistrusts({ [at("other")]: "TRUST_PARENT" })).toBe(false);
    expect(geminiDistrusts({ [root]: "TRUST_FOLDER", [at("app")]: "DO_NOT_TRUST" })).toBe(true);
  });
});

test("--keep-tools adds the server and takes nothing away", () => {
  link("claude");
  expect(link("claude", { keepTools: true }).gaps).toEqual([expect.stringContaining("own shell")]);
  expect(setting(LOCAL)).toEqual({ permissions: { allow: ["mcp__interlock"] } });
});

test("a dotfile stays a link, and keeps its mode", () => {
  write({ "dotfiles/claude.json": "{}" });
  fs.chmodSync(at("dotfiles/claude.json"), 0o640);
  fs.symlinkSync("../dotfiles/claude.json", at("home/.claude.json"));
  link("claude");
  expect(fs.lstatSync(at("home/.claude.json")).isSymbolicLink()).toBe(true);
  expect(fs.statSync(at("dotfiles/claude.json")).mode & 0o777).toBe(0o640);
  expect(read("dotfiles/claude.json")).toContain("interlock");
});

test("a value that the user changed afterwards stays theirs", () => {
  link("codex");
  write({ [CODEX]: read(CODEX).replace('"never"', '"on-request"') });
  disconnect(place, "codex", "app");
  expect(setting(CODEX)).toEqual({ approval_policy: "on-request" });
});

test("a deleted project can be disconnected", () => {
  link("claude");
  fs.rmSync(at("app"), { recursive: true });
  expect(disconnect(place, "claude", "app")).toEqual([at("home/.claude.json")]);
  expect(fs.existsSync(at("app"))).toBe(false);
});

test.each([
  ["claude", "CLAUDE_CONFIG_DIR", "other/.claude.json"],
  ["codex", "CODEX_HOME", "other/config.toml"],
  ["claude-desktop", "XDG_CONFIG_HOME", "other/Claude/claude_desktop_config.json"],
] as const)("%s honours %s", (client, variable, file) => {
  place.env[variable] = at("other");
  expect(link(client).files).toContain(at(file));
  expect(fs.readdirSync(place.home)).toEqual([]);
});

test.each([CODEX, "app/.codex/hooks.json"])(
  "Codex is not told to trust a project that brings its own %s",
  (path) => {
    write({ [path]: path === CODEX ? 'model = "x"\n' : "{}" });
    expect(link("codex")).toMatchObject({
      guarded: false,
      next: expect.stringContaining("trust the folder"),
    });
    expect(fs.readdirSync(place.home)).toEqual([]);
  },
);

test("a project in a repository's subfolder leaves Claude Code alone in the rest of it", () => {
  fs.mkdirSync(at("app/[web]"));
  expect(link("claude", { folder: "app/[web]", name: "web" }).guarded).toBe(true);
  expect(setting("app/[web]/.mcp.json", "mcpServers", "interlock")).toBeDefined();
  expect(fs.readdirSync(place.home)).toEqual([]);
  expect(git("status", "--porcelain")).toBe("");
});
