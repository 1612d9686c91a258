// What git's hooks run is protected like the hooks themselves, seen through the real gate.
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { createGate } from "./support/gate.ts";

test.each([
  [".git/hooks", "scripts/lint.sh"],
  ["tools/hooks", "tools/check.js"],
])("a hook in %s protects %s", async (folder, script) => {
  const app = await createGate({
    "scripts/lint.sh": "node tools/check.js src/a.js\n",
    "tools/check.js": "old",
  });
  app.git("init", "-q");
  if (folder !== ".git/hooks") app.git("config", "core.hooksPath", folder);
  app.write({ [`${folder}/pre-commit`]: "#!/bin/sh\n./scripts/lint.sh\n./absent.sh\n", "src/a.js": "old" });
  const before = app.read(script);

  await app.run(`echo new > ${script}; rm ${script}; mv scripts tools src; echo new > src/a.js`);
  for (const path of [script, "absent.sh"])
    expect((await app.ask("write", { path, content: "new" })).code).toBe("pending");
  expect([app.read(script), app.read("src/a.js"), app.exists("absent.sh")]).toEqual([before, "new\n", false]);
});

const BIN = fileURLToPath(new URL("../node_modules/", import.meta.url));
const CHECK = "echo ran in $INTERLOCK_SANDBOX; test ! -e broken";

test.each([
  ["husky, not installed", { ".husky/pre-commit": CHECK }, ""],
  ["husky, installed by the owner", { ".husky/pre-commit": CHECK }, `node ${BIN}husky/bin.js`],
  [
    "husky 8",
    { ".husky/pre-commit": `#!/bin/sh\n. "$(dirname -- "$0")/_/husky.sh"\n${CHECK}` },
    "chmod +x .husky/*; git commit -qam mode; git config core.hooksPath .husky",
  ],
  [
    "husky 8, with a hook for bash",
    { ".husky/pre-commit": `#!/bin/bash\nall=(a)\n${CHECK}` },
    "chmod +x .husky/*; git commit -qam mode; git config core.hooksPath .husky",
  ],
  [
    "husky in a subfolder, beside another hook",
    { "web/.husky/pre-commit": CHECK },
    "cp .git/hooks/pre-push{.sample,}",
  ],
  [
    "husky under another name",
    { ".config/hooks/pre-commit": CHECK },
    `node ${BIN}husky/bin.js .config/hooks`,
  ],
  ["lefthook, not installed", { "lefthook.yml": `pre-commit:\n  jobs:\n    - run: ${CHECK}\n` }, ""],
  [
    "lefthook, installed by the owner",
    { "lefthook.yml": `pre-commit:\n  jobs:\n    - run: ${CHECK}\n` },
    "~/bin/lefthook install",
  ],
])(
  "%s: a hook runs in the sandbox and can stop a commit, in a new worktree too",
  async (_, files, install) => {
    const app = await createGate(files, { grants: ["read", "write", "commit"] });
    app.sh(
      `git init -q; git add -A; git commit -qm first; mkdir ~/bin; cp ${BIN}lefthook-linux-${process.arch}/bin/lefthook ~/bin; ${install}`,
    );
    await app.owner("project.add", {
      path: app.root,
      searchPath: `${app.home}/bin:${app.env.PATH}`,
      proxy: {},
    });
    await app.owner("worktree.new", { name: "task" });
    for (const project of ["app", "app/task"]) {
      const commit = (name) =>
        app.callIn(project, "run", { command: `touch ${name}; git add ${name}; git commit -qm ${name}` });
      expect(await commit("fine")).toMatchObject({ exitCode: 0, text: expect.stringContaining("ran in 1") });
      expect((await commit("broken")).exitCode).toBe(1);
    }
    expect(app.git("log", "--all", "--format=%s")).not.toContain("broken");
    const elsewhere = "cd $(mktemp -d); git init -q; git commit -qm other --allow-empty";
    expect((await app.run(elsewhere)).text).toBe("[exit code 0]");
  },
);
