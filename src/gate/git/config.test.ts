import { execSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { scratchMachine } from "../../../test/support/world.ts";
import { riskySettings } from "./config.ts";

const UPSTREAM =
  "git init -qb main ../up && cd ../up && git commit -q --allow-empty -m first && git config uploadpack.allowFilter true";
const CLONED = "git clone -q ../up .";
const LOCAL = "git -c protocol.file.allow=always";

test.each<[string, string, string, string[]]>([
  ["true", "git init", ".git/config", []],
  ["true", "git init --object-format=sha256", ".git/config", []],
  ["true", CLONED, ".git/config", ["remote.origin.url", "remote.origin.fetch"]],
  [CLONED, "git switch -c Topic/v1.2 && git push -u origin HEAD && git branch -m other", ".git/config", []],
  [CLONED, "git switch -c b --track main && git branch -D main", ".git/config", []],
  [CLONED, "git sparse-checkout set src", ".git/config", []],
  [CLONED, "git sparse-checkout set --sparse-index src", ".git/config.worktree", []],
  [CLONED, "git remote set-url origin https://example.com/x", ".git/config", ["remote.origin.url"]],
  [CLONED, "git config user.name A && git config user.signingkey k", ".git/config", ["user.signingkey"]],
  ["true", "git clone --depth 1 --no-tags --recurse-submodules file://$PWD/../up in", "in/.git/config", []],
  ["true", "git clone --filter=blob:none --sparse file://$PWD/../up in", "in/.git/config", []],
  ["true", "git clone --mirror ../up in/.git", "in/.git/config", []],
  [
    "git init in",
    "cd in && git remote add o git@example.com:a/b && git config user.name A",
    "in/.git/config",
    [],
  ],
  ["true", "git clone -c core.fsmonitor=./x ../up in", "in/.git/config", ["core.fsmonitor"]],
  ["git clone -c core.pager=less ../up in", "rm -rf in", "in/.git/config", []],
  [CLONED, `${LOCAL} submodule add ../up lib/é`, ".git/modules/lib/é/config", []],
])("after %s, %s", async (start, command, name, risky) => {
  const { root, env, path, exists } = scratchMachine();
  const sh = (line) => execSync(line, { cwd: root, env, stdio: "pipe" });
  const configAfter = (line) => (sh(line), exists(name) ? fs.readFileSync(path(name)) : undefined);
  sh(UPSTREAM);
  const [before, after] = [configAfter(start), configAfter(command)];
  expect(after).not.toEqual(before);
  expect(await riskySettings(before, after, { file: path(name), root })).toEqual(risky);
});

const OWN = "/app/.git/config";
const NESTED = "/app/.git/modules/lib/config";
const UNREADABLE = [expect.stringContaining("cannot read")];
const judge = (file, ...texts) => {
  const [before, after] = texts.map((text) => (text === undefined ? text : Buffer.from(text)));
  return riskySettings(before, after, { file, root: "/app" });
};

test.each<[string, string | undefined, string | undefined, string[]]>([
  [OWN, "[core]\npager=less", "# note\n[CORE]\n  Pager = less\n[Rerere]\nenabled", []],
  [OWN, "", "[Core]\nHooksPath=x", ["core.hookspath"]],
  [OWN, "[commit]\ngpgsign", "", ["commit.gpgsign"]],
  [OWN, "[commit]\ngpgsign", "[commit]\ngpgsign=", ["commit.gpgsign"]],
  [OWN, "[commit]\ngpgsign", undefined, ["commit.gpgsign"]],
  [OWN, "[core]\npager=a\npager=b", "[core]\npager=b\npager=a", ["core.pager"]],
  [OWN, "[a]\nb=1\n[include]\npath=x", "[include]\npath=x\n[a]\nb=1", ["include.path", "a.b"]],
  [OWN, '[remote "a"]\nurl=/x', '[remote "A"]\nurl=/x', ["remote.a.url", "remote.A.url"]],
  [OWN, '[branch "é"]\nremote=/x\nremote=.', '[branch "é"]\nremote=.\nremote=/x', ["branch.é.remote"]],
  [OWN, "", '[branch "b"]\npushRemote=folder', ["branch.b.pushremote"]],
  [OWN, "", '[submodule "s"]\nurl=https://example.com/s\nactive=true\nupdate=!x', ["submodule.s.update"]],
  [OWN, "", "[core]\nfilemode=false", ["core.filemode"]],
  [OWN, undefined, "[core]\nbare=true", ["core.bare"]],
  [OWN, "[extensions]\nworktreeConfig=true", "", ["extensions.worktreeconfig"]],
  [OWN, "", "constructor=1", ["constructor"]],
  [OWN, "", "[core", UNREADABLE],
  [NESTED, "[core", "", UNREADABLE],
  [NESTED, "[commit]\ngpgsign", "", ["commit.gpgsign"]],
  [NESTED, undefined, "[core]\nworktree=../../../lib", []],
  [NESTED, undefined, "[core]\nworktree=../../../../lib", ["core.worktree"]],
  [NESTED, undefined, "[core]\nworktree=../../hooks", ["core.worktree"]],
  ["/app/.GIT/config", "", "[core]\nbare=true", ["core.bare"]],
  ["/app/.git/worktrees/w/config.worktree", "", "[core]\nbare=true", ["core.bare"]],
  ["/apple/.git/config", "", "[core]\nbare=true", ["core.bare"]],
])("%s from %j to %j", async (file, before, after, risky) => {
  expect(await judge(file, before, after)).toEqual(risky);
});

test.each([
  ["https://example.com/a.git", true, true],
  ["ssh://git@example.com:22/a", true, true],
  ["git@example.com:a/b.git", true, true],
  ["../a.git", true, true],
  ["http://example.com/a", false, true],
  ["/srv/a", false, true],
  ["ext::sh -c x", false, false],
  ["helper://example.com/a", false, false],
  ["-oProxyCommand=x:a", false, false],
  ["ssh://-oProxyCommand=x/a", false, false],
  ["https://example.com/a\\nb", false, false],
])("the address %s", async (url, own, nested) => {
  const harmless = async (file) => (await judge(file, "", `[submodule "s"]\nurl=${url}`)).length === 0;
  expect([await harmless(OWN), await harmless(NESTED)]).toEqual([own, nested]);
});
