// Signing and fetching through the host, with real keys, agents and servers.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { treeOf } from "../src/gate/broker/sign.ts";
import { setGrants } from "../src/gate/policy/projects.ts";
import { remotePlaceOf } from "../src/policy/remote-url.ts";
import { createGate } from "./support/gate.ts";
import { overHttps, overSsh, PASSWORD } from "./support/remotes.ts";

async function repository() {
  const app = await createGate({ "a.txt": "one\n" }, { grants: ["read", "write", "commit"] });
  app.sh("git init -qb main; git add -A; git commit -qm first");
  return { ...app, commit: () => app.run("date +%N >> a.txt; git commit -qam second") };
}

function sshKey({ sh }, key = "~/.ssh/signing") {
  sh(`mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/signing
      echo "owner@example.com $(cat ~/.ssh/signing.pub)" > ~/.ssh/signers
      git config --global gpg.format ssh; git config --global commit.gpgsign true
      git config --global gpg.ssh.allowedSignersFile '~/.ssh/signers'; git config --global user.signingkey "${key}"`);
}

async function agentKey(app) {
  sshKey(app, "key::$(cat ~/.ssh/signing.pub)");
  const socket = `${app.base}/agent`;
  const agent = spawn("ssh-agent", ["-D", "-a", socket], { env: app.env, stdio: "ignore" });
  onTestFinished(() => void agent.kill());
  await expect.poll(() => fs.existsSync(socket)).toBe(true);
  app.sh(`SSH_AUTH_SOCK=${socket} ssh-add -q ~/.ssh/signing; rm ~/.ssh/signing`);
  app.gate.presence.sshAgent = socket;
}

function gpgKey({ sh, env }) {
  onTestFinished(() => void execFileSync("gpgconf", ["--kill", "all"], { env }));
  sh(`gpg --batch --passphrase '' --quick-generate-key 'Test Owner <owner@example.com>' ed25519 sign
      git config --global commit.gpgsign true`);
}

describe("signing", () => {
  test.each(Object.entries({ sshKey, agentKey, gpgKey }))(
    "with %s, a commit fails until the owner agrees, and is then signed",
    async (_, setUp) => {
      const app = await repository();
      await Promise.resolve(setUp(app));
      expect((await app.commit()).text).toMatch(/Do not commit unsigned.*interlock project add/);
      expect(app.git("log", "--format=%s")).toBe("first\n");

      await app.consent("signing");
      expect(await app.commit()).toMatchObject({ exitCode: 0 });
      expect(app.git("log", "-1", "--format=%s %G?")).toBe("second G\n");
      expect(app.gate.audit.list({ events: ["allow"] }, 1)).toMatchObject([
        { tool: "sign", agent: "tester" },
      ]);
      const { text } = await app.run("ssh-add -l; gpg -K; grep -rsl 'PRIVATE KEY' ~ /tmp /run; env");
      expect(text).not.toMatch(/SHA256:|^sec |^\/.*ssh|SSH_AUTH_SOCK/m);
    },
  );

  test("signing that is turned on in an included file counts from the next command", async () => {
    const app = await repository();
    app.sh("touch ~/work.inc; git config --global include.path '~/work.inc'");
    await app.run("true");
    sshKey({ sh: (line) => app.sh(line.replaceAll("--global", "-f ~/work.inc")) });
    await app.consent("signing");
    await app.commit();
    expect(app.git("log", "-1", "--format=%s %G?")).toBe("second G\n");
  });

  test("rebases and a worktree's merge are signed too, and the sandbox can check them", async () => {
    const app = await repository();
    sshKey(app);
    await app.consent("signing");
    const rebase =
      "git switch -qc side; touch b; git add b; git commit -qm b; git switch -q main; git commit -qm c --allow-empty";
    expect((await app.run(`${rebase}; git rebase -q side; git log -2 --format=%s%G?`)).text).toMatch(
      /^cG\nbG\n/,
    );
    await app.owner("worktree.new", { name: "task" });
    await app.callIn("app/task", "run", { command: "touch d; git add d; git commit -qm d; touch e" });
    await app.commit();
    await app.owner("worktree.merge", { name: "task" });
    expect(app.git("log", "-4", "--format=%G?")).toBe("G\nG\nG\nG\n");
  });

  test("nothing but a commit is signed, and only under the commit grant, with the key that was agreed to", async () => {
    const app = await repository();
    sshKey(app);
    await app.consent("signing");
    const sign = (source) =>
      app.run(`${source} > /tmp/x; rm -f /tmp/x.sig; interlock-sign -Y sign -n file /tmp/x; cat /tmp/x.sig`);
    expect((await sign("git cat-file commit HEAD")).text).toContain("SIGNATURE");
    for (const refused of [await sign("echo pay me"), await app.run("git tag -sm one v1")]) {
      expect(refused.text).toContain("signs commits, and nothing else");
      expect(refused.text).not.toContain("SIGNATURE");
    }
    expect(app.git("tag")).toBe("");

    await setGrants(app.gate, { project: "app", grants: ["commit"], held: false });
    expect((await sign("git cat-file commit HEAD")).text).toMatch(/^Interlock: .*commit grant/);
    await setGrants(app.gate, { project: "app", grants: ["commit"], held: true });
    app.git("config", "user.signingkey", "~/.ssh/other");
    expect((await app.commit()).text).toContain("another key");
    expect(app.git("log", "--format=%s")).toBe("first\n");
  });

  test("a repository cannot choose the program that the host signs with", async () => {
    const app = await repository();
    sshKey(app);
    app.sh(
      `printf '#!/bin/sh\\ntouch ${app.base}/ran' > signer; chmod +x signer; git config gpg.ssh.program $PWD/signer`,
    );
    await app.consent("signing");
    await app.commit();
    expect([app.git("log", "-1", "--format=%s"), fs.existsSync(`${app.base}/ran`)]).toEqual([
      "second\n",
      false,
    ]);
  });

  test.each([
    `object ${"a".repeat(40)}\ntype commit\ntag v1\ntagger A <a@example.com> 1 +0000\n\nv1\n`,
    "certificate version 0.1\npusher A <a@example.com> 1 +0000\n\n",
    `tree ${"a".repeat(40)}\n\nI agree.\n`,
  ])("%j is no commit", (text) => expect(treeOf(Buffer.from(text))).toBeUndefined());
});

describe.each(Object.entries({ SSH: overSsh, HTTPS: overHttps }))("fetching over %s", (_, serve) => {
  async function withRemote() {
    const app = await repository();
    const bare = `${app.base}/remote.git`;
    app.sh(`git clone -q --bare . ${bare}; git clone -q ${bare} ${app.base}/other`);
    const url = await serve(app, bare);
    app.sh(`git remote add origin ${url}; git update-ref refs/remotes/origin/main main; git branch -qu origin/main
            cd ${app.base}/other; head -c 3000000 /dev/urandom > b.bin; echo {} > .mcp.json; git add -A; git commit -qm theirs; git push -q`);
    return { ...app, url, remoteLog: () => app.git("-C", bare, "log", "--all", "--format=%s") };
  }

  test("pull works once the owner agrees, with the URL as it is and no credential in sight", async () => {
    const app = await withRemote();
    expect((await app.run("git pull -q")).exitCode).toBe(1);
    await app.consent("remotes");
    const pulled = await app.run(
      "git pull -q && git fetch -q && git log -1 --format=%s && git remote get-url origin",
    );
    expect(pulled).toMatchObject({ code: "ok", text: expect.stringContaining(`theirs\n${app.url}\n`) });
    expect(app.exists(".mcp.json")).toBe(true);
    const looked = await app.run(
      `GIT_TRACE_PACKET=1 git ls-remote; env; grep -rsE 'PRIVATE KEY|git-password' ~ /run .git`,
    );
    expect(looked.text).toContain("refs/heads/main");
    expect(looked.text).not.toMatch(new RegExp(`${PASSWORD}|PRIVATE KEY`));

    await app.owner("worktree.new", { name: "task" });
    expect((await app.callIn("app/task", "run", { command: "git fetch" })).exitCode).toBe(0);
  });

  test("it never pushes, reaches no other repository, and heeds a deny rule", async () => {
    const app = await withRemote();
    await app.consent("remotes");
    await app.commit();
    app.write({ "push.sh": "git push -f origin main" });
    expect((await app.run("sh push.sh")).text).toContain("To push, call run with outside: true");
    expect(app.remoteLog()).toBe("theirs\nfirst\n");
    expect(await app.ask("run", { command: "git push -u origin main" })).toMatchObject({
      code: "not_authorized",
    });
    app.git("remote", "set-url", "origin", app.url.replace("remote.git", "other"));
    expect((await app.run("git fetch")).text).toContain("not where it was");
    app.git("remote", "set-url", "origin", app.url);
    app.rule("deny", `net(${new URL(app.url).hostname})`);
    expect((await app.run("git fetch")).text).toContain("is denied by the rule");
    expect(app.git("log", "-1", "--format=%s", "origin/main")).toBe("first\n");
  });

  test("settings for this folder alone count, but none that starts a file of the project's", async () => {
    const app = await withRemote();
    app.sh(`mv ~/.gitconfig ~/work.inc; git config --global includeIf.gitdir:~/code/.path '~/work.inc'
            git config url.${app.url}.insteadOf short:app; git remote set-url origin short:app`);
    await app.consent("remotes");
    expect((await app.run("git fetch")).exitCode).toBe(0);

    app.sh(
      `printf '#!/bin/sh\\ntouch ${app.base}/ran' > login; chmod +x login; git config -f ~/work.inc credential.helper $PWD/login`,
    );
    const policy = fs.readFileSync(app.policyFile, "utf8");
    fs.writeFileSync(
      app.policyFile,
      policy.replace(/sshCommand: .*/, `sshCommand: env "$HOME"/code/a\\pp/login -v`),
    );
    expect((await app.run("git fetch")).text).toContain("names a file that agents can change");
    expect(fs.existsSync(`${app.base}/ran`)).toBe(false);
    app.git("remote", "remove", "origin");
    expect((await app.run("git remote; git fetch")).text).toBe("[exit code 0]");
  });

  test("a login that fails says why", async () => {
    const app = await withRemote();
    await app.consent("remotes");
    app.sh("rm -f ~/.git-credentials ~/.ssh/login");
    expect((await app.run("git fetch")).text).toMatch(
      /The host could not fetch from .*(Permission denied|Username)/,
    );
  });
});

test.each([
  ["git@git.example:team/app.git", { login: "git@git.example", port: undefined, path: "team/app.git" }],
  ["work:app", { login: "work", port: undefined, path: "app" }],
  ["ssh://git@[::1]:2222/~me/my%20app", { login: "git@::1", port: "2222", path: "~me/my app" }],
  ...[
    "ssh://-oProxyCommand=x/a",
    "host:-a",
    "ext::sh -c x",
    "/srv/app.git",
    "../app",
    "git://git.example/a",
  ].map((url) => [url, undefined]),
])("ssh is given the right words for %s", (url: any, words) =>
  expect(remotePlaceOf(url)?.ssh).toEqual(words),
);
