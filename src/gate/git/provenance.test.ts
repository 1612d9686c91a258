import { execFileSync, execSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { scratchMachine } from "../../../test/support/world.ts";
import { Database } from "../../base/database.ts";
import { LIMITS } from "../../base/limits.ts";
import { MIGRATIONS } from "../record/tables.ts";
import { vouchedFor } from "./provenance.ts";
import { forgetSightings, sight } from "./sightings.ts";

const FILE = ".claude/hooks/é.sh";
const SHELL = `set -e; F=${FILE}
put() { mkdir -p .claude/hooks; echo "$1" > $F; git add -A; git commit -qm "$1"; }
drop() { git rm -q $F; git commit -qm drop; }
other() { echo "$1" > "$1"; git add -A; git commit -qm "$1"; }
loose() { echo .git/objects/$(git rev-parse "$1" | sed 's|..|&/|'); }
hidden() { put "$1"; X=$(git rev-parse HEAD); git reset -q --hard HEAD~; }
`;

async function world(format = "sha1", start = "put first") {
  const { root, home, env } = scratchMachine();
  const database = new Database(":memory:", MIGRATIONS);
  const repository = { database, root, home };
  const sh = (line, cwd = root) => execSync(SHELL + line, { cwd, env, encoding: "utf8", stdio: "pipe" });
  const act =
    (by) =>
    async (line, cwd = root) => {
      sh(line, cwd);
      await sight({ ...repository, root: cwd }, by);
    };
  const asked: string[][] = [];
  const inSandbox = async ([program = "", ...args]: string[]): Promise<string | undefined> => {
    asked.push(args);
    return execFileSync(program, args, { cwd: root, env, encoding: "utf8" });
  };
  const vouches = async (text, { at = root, name = FILE, ask = inSandbox, ...kind }: any = {}) => {
    const bytes = text === undefined ? undefined : Buffer.from(text);
    const file = { path: `${at}/${name}`, bytes, link: false, executable: false, ...kind };
    return (await vouchedFor({ ...repository, root: at }, [file], ask)).has(file.path);
  };
  const [owner, command, push] = [act("owner"), act("command"), act("push")];
  await owner(`git init -q -b main --object-format=${format}; other base; ${start}`);
  const withRemote = () => {
    sh(`git clone -q . ${home}/up; git remote add origin ${home}/up`);
    return (line) => sh(line, `${home}/up`);
  };
  const rows = () => database.get<{ n: number }>("SELECT count(*) AS n FROM commits")?.n;
  return { ...repository, repository, sh, owner, command, push, vouches, asked, withRemote, rows };
}

describe.each(["sha1", "sha256"])("in a %s repository", (format) => {
  test("the owner's commits vouch, also above a command's, which never do", async () => {
    const { owner, command, vouches } = await world(format);
    await command("put agent; put later");
    await owner("put second; git branch low HEAD~2");
    await command("git switch -q --detach main~3");
    const answers = await Promise.all(
      ["first", "second", "agent", "later"].map((text) => vouches(`${text}\n`)),
    );
    expect(answers).toEqual([true, true, false, false]);
  });

  test.each(["", "^{tree}", ":.claude/hooks"])(
    "an object stored under another's id (HEAD%s)",
    async (part) => {
      const { command, vouches } = await world(format);
      await command(`put agent; cp -f $(loose HEAD${part}) $(loose HEAD~${part})`);
      expect(await vouches("agent\n")).toBe(false);
    },
  );

  test("a pull is upstream's, and the remote is asked once", async () => {
    const { command, vouches, withRemote, asked } = await world(format);
    withRemote()("put theirs; put newer");
    await command("git pull -q origin main");
    expect([await vouches("first\n"), await vouches("agent\n"), asked.length]).toEqual([true, false, 0]);
    expect([await vouches("newer\n"), await vouches("theirs\n"), asked.length]).toEqual([true, true, 1]);
  });
});

test("path, mode and line ends must be as git would check them out", async () => {
  const { vouches } = await world("sha1", "ln -s base link; put 'a\nb'");
  expect(await vouches("a\r\nb\r\n")).toBe(true);
  expect(await vouches("a\r\nb\n")).toBe(false);
  expect(await vouches("a\nb\n", { executable: true })).toBe(false);
  expect(await vouches("a\nb\n", { link: true })).toBe(false);
  expect(await vouches("a\nb\n", { name: ".mcp.json" })).toBe(false);
  expect(await vouches("base", { name: "link", link: true })).toBe(true);
  expect(await vouches("base", { name: "link" })).toBe(false);
});

/** Each is what a command does, what happens later unsighted, and what the owner then does. */
test.each([
  ["a replace ref", "hidden agent; git replace HEAD $X", "true", "other a"],
  ["a graft", "hidden agent; echo $(git rev-parse HEAD) $X > .git/info/grafts", "true", "other a"],
  [
    "a shallow file",
    "put agent; put top; git rev-parse HEAD > .git/shallow",
    "rm .git/shallow",
    "git branch b HEAD~",
  ],
  ["MERGE_HEAD", "hidden agent; echo $X > .git/MERGE_HEAD", "true", "other a"],
  ["a detached HEAD", "git switch -q --detach; put agent", "true", "git switch -qc kept"],
  ["a symbolic ref", "echo 'ref: ORIG_HEAD' > .git/refs/heads/b", "hidden agent", "true"],
  [
    "an object held back",
    "hidden agent; git branch b $X; echo $(loose b) > .git/at; mv $(loose b) .git/held",
    "mv .git/held $(cat .git/at)",
    "other a",
  ],
  ["a failed sighting", "put agent; echo junk > .git/packed-refs", "rm .git/packed-refs", "true"],
])("%s does not pass a command's commit off as the owner's", async (_, first, later, last) => {
  const { sh, owner, command, vouches } = await world();
  await command(first);
  sh(later);
  await owner(last);
  expect([await vouches("agent\n"), await vouches("first\n")]).toEqual([false, true]);
});

test("a false parent in a commit that the owner brings in leads nowhere", async () => {
  const { owner, vouches } = await world();
  await owner(
    "git switch -q --detach; put agent; other a; A=$(loose HEAD); git switch -q main; other b; other c; cp -f $A $(loose HEAD~)",
  );
  expect(await vouches("agent\n")).toBe(false);
});

test("the owner's annotated tag counts", async () => {
  const { owner, vouches } = await world();
  await owner("hidden tagged; git tag -am v1 v1 $X");
  expect(await vouches("tagged\n")).toBe(true);
});

describe("upstream", () => {
  test.each([
    ["a tag", "hidden x; git tag -am v1 v1 $X", "git fetch -q --tags origin", true],
    [
      "a pull request",
      "hidden x; git update-ref refs/pull/1/head $X",
      "git fetch -q origin refs/pull/1/head:refs/remotes/origin/pr",
      false,
    ],
    ["a forged tracking ref", "true", "hidden x; git update-ref refs/remotes/origin/main $X", false],
  ])("%s", async (_, there, here, expected) => {
    const { command, vouches, withRemote, asked } = await world();
    withRemote()(there);
    await command(here);
    expect([await vouches("x\n"), await vouches("x\n"), asked.length]).toEqual([expected, expected, 1]);
  });

  test("a command's commit stays its own once pushed", async () => {
    const { command, push, vouches, withRemote } = await world();
    withRemote();
    await command("put agent");
    await command("git push -q origin HEAD:refs/heads/a");
    expect(await vouches("agent\n")).toBe(false);
    await command("put dressed; git update-ref refs/remotes/origin/b HEAD");
    await push("put both; git push -q origin HEAD:refs/heads/b");
    expect([await vouches("dressed\n"), await vouches("both\n")]).toEqual([false, false]);
  });

  test("a remote that gave no answer is asked again", async () => {
    const { command, vouches, withRemote } = await world();
    withRemote()("put theirs");
    await command("git fetch -q origin");
    expect(await vouches("theirs\n", { ask: async () => undefined })).toBe(false);
    expect(await vouches("theirs\n")).toBe(true);
  });

  test.each([".", "file://$PWD/.git"])("the remote %s is not asked", async (url) => {
    const { command, vouches, asked } = await world("sha1", `put first; git remote add self ${url}`);
    await command("put agent; git fetch -q self");
    expect([await vouches("agent\n"), asked]).toEqual([false, []]);
  });
});

test.each([
  ["a switch to a branch without it", "git branch old HEAD~", "true", "git switch -q old; other a", true],
  ["a pull", "true", "drop", "git pull -q origin main", true],
  ["a rebase", "other o", "drop", "git pull -q --rebase origin main", true],
  ["a merge", "other o", "drop", "other a; git pull -q --no-rebase --no-edit origin main", true],
  ["the command's own commit", "true", "true", "drop", false],
  [
    "the same, after a merge of an old branch",
    "git switch -qc old HEAD~; other o; git switch -q main",
    "true",
    "git merge -q --no-edit old; drop",
    false,
  ],
  ["a file that HEAD still has", "drop", "true", "put agent; rm $F", false],
  ["a commit with no history", "true", "true", "git switch -q --orphan new; other a", false],
])("a deletion by %s", async (_, owners, theirs, commands, expected) => {
  const { owner, command, vouches, withRemote } = await world();
  withRemote()(theirs);
  await owner(owners);
  await command(commands);
  expect([await vouches(undefined), await vouches(undefined, { name: "untracked" })]).toEqual([
    expected,
    false,
  ]);
});

test("checkouts share what is known, until the last is forgotten", async () => {
  const { database, root, home, owner, command, vouches, rows } = await world();
  const at = `${home}/linked`;
  await command("put agent");
  await owner(`git worktree add -q ${at}`);
  await owner("put second", at);
  expect([await vouches("agent\n", { at }), await vouches("second\n")]).toEqual([false, true]);
  forgetSightings(database, root);
  expect(await vouches("first\n", { at })).toBe(true);
  forgetSightings(database, at);
  expect(rows()).toBe(0);
});

test("a repository that a command starts is not the owner's", async () => {
  const { home, owner, command, vouches, rows } = await world();
  const [at, before] = [`${home}/new`, rows()];
  fs.mkdirSync(at);
  await owner("true", at);
  await command("git init -q", at);
  await owner("true", at);
  expect([rows(), await vouches(undefined, { at })]).toEqual([before, false]);
  await command("put agent", at);
  await owner("true", at);
  expect(await vouches("agent\n", { at })).toBe(false);
});

test("past the bound, a command's commits are neither stored nor taken for the owner's", async () => {
  const { home, owner, command, vouches, rows } = await world();
  const commits = Array.from(
    { length: LIMITS.searchedCommits + 50 },
    (_, n) =>
      `commit refs/heads/long\ncommitter a <a@b> ${1e9 + n} +0000\ndata 0\nM 644 inline ${FILE}\ndata <<E\n${n}\nE\n`,
  );
  fs.writeFileSync(`${home}/stream`, commits.join(""));
  await command(`git fast-import --quiet < ${home}/stream`);
  await owner(`git branch low long~${LIMITS.searchedCommits + 40}`);
  expect([await vouches("9\n"), rows()]).toEqual([false, LIMITS.searchedCommits + 2]);
});
