// Each toolchain, laid out as its manager does it, through the real sandbox.
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addProject } from "../src/gate/policy/projects.ts";
import { TOOLCHAINS } from "../src/gate/sandbox/toolchain-table.ts";
import { toolchainsOf } from "../src/gate/sandbox/toolchains.ts";
import { createGate, lower } from "./support/gate.ts";
import { scan, writeFiles } from "./support/world.ts";

const SECRET = "canary-5f1c";
const PROGRAM = "#!/bin/sh\necho ran\n";
const NPMRC = `//npm.example.com/:_authToken=${SECRET}\n`;
const INDEX = `https://me:${SECRET}@pypi.example.com/simple`;
const shim = (target) => `#!/bin/sh\nexec ${target}\n`;

/** As pyenv and its copies have it. */
const shimmed = (variable, at, more = {}) => ({
  variable,
  at,
  onPath: "shims",
  files: {
    "shims/tool": shim(`"$${variable}/versions/$(cat "$${variable}/version")/bin/tool"`),
    version: "1.0",
    "versions/1.0/bin/tool": PROGRAM,
    ...more,
  },
});
/** A program on PATH that needs a file from elsewhere in its installation. */
const whole = (variable, at, needed, more = {}) => ({
  variable,
  at,
  onPath: "bin",
  files: { "bin/tool": shim(`"$(dirname "$0")/../${needed}"`), [needed]: PROGRAM, ...more },
});

/** `files` lie in the folder `at`. `run` is `tool` unless given. `beside` is a new path there that commands can make. */
const LAYOUTS: Record<string, any> = {
  nvm: {
    variable: "NVM_DIR",
    at: ".nvm",
    onPath: "versions/node/v22.1.0/bin",
    files: {
      "nvm.sh": "nvm() { tool; }",
      "versions/node/v22.1.0/bin/tool": PROGRAM,
      "versions/node/v20.1.0/etc/npmrc": NPMRC,
    },
    run: '. "$NVM_DIR/nvm.sh"; nvm',
  },
  fnm: {
    variable: "FNM_DIR",
    at: ".local/share/fnm",
    files: {
      "node-versions/v22.1.0/installation/bin/tool": PROGRAM,
      "node-versions/v22.1.0/installation/etc/npmrc": NPMRC,
    },
    run: '"$FNM_DIR"/node-versions/*/installation/bin/tool',
  },
  mise: {
    variable: "MISE_DATA_DIR",
    at: ".local/share/mise",
    onPath: "shims",
    files: {
      "shims/tool": shim(
        '"$MISE_DATA_DIR/installs/node/$(grep -o "22[.0-9]*" ~/.config/mise/config.toml)/bin/tool"',
      ),
      "installs/node/22.1.0/bin/tool": PROGRAM,
      "installs/node/22.1.0/etc/npmrc": NPMRC,
    },
    home: {
      ".config/mise/config.toml": `\uFEFF[env]\r\nKEY = "${SECRET}"\r\n[tools]\r\nnode = { version = "22.1.0", postinstall = "${SECRET}" }\r\n`,
      "code/mise.toml": `env = { KEY = "${SECRET}" }\n`,
    },
  },
  asdf: {
    variable: "ASDF_DATA_DIR",
    at: ".asdf",
    onPath: "shims",
    files: {
      "shims/tool": shim('"$ASDF_DATA_DIR/installs/$(tr " " / < ../.tool-versions)/bin/tool"'),
      "installs/nodejs/22.1.0/bin/tool": PROGRAM,
    },
    home: { "code/.tool-versions": "nodejs 22.1.0\n", ".asdfrc": `pre_nodejs_node = export KEY=${SECRET}\n` },
  },
  volta: {
    variable: "VOLTA_HOME",
    at: ".volta",
    onPath: "bin",
    files: {
      "bin/tool": shim(
        `sh -c 'test -f "$VOLTA_HOME/layout.v4" && "$VOLTA_HOME"/tools/image/node/*/bin/tool'`,
      ),
      "layout.v4": "",
      "tools/image/node/22.1.0/bin/tool": PROGRAM,
      "hooks.json": INDEX,
    },
    beside: "log/error.log",
  },
  nodenv: shimmed("NODENV_ROOT", ".nodenv", { "versions/1.0/etc/npmrc": NPMRC }),
  corepack: {
    variable: "COREPACK_HOME",
    at: ".cache/node/corepack",
    files: {
      "lastKnownGood.json": "10.1.0",
      "v1/pnpm/10.1.0/.corepack": "{}",
      "v1/pnpm/10.1.0/tool": PROGRAM,
    },
    run: 'cd "$COREPACK_HOME" && "v1/pnpm/$(cat lastKnownGood.json)/tool"',
    beside: "v1/pnpm/10.2.0/.corepack",
  },
  pnpm: {
    variable: "PNPM_HOME",
    at: ".local/share/pnpm",
    onPath: "bin",
    files: {
      "bin/tool": shim('"$(dirname "$0")/../global/v11/a/node_modules/tool/tool"'),
      "store/v11/links/@/tool/1.0.0/abc/node_modules/tool/tool": PROGRAM,
      "store/v11/links/@/other/1.0.0/abc/node_modules/other/index.js": SECRET,
    },
    links: {
      "global/v11/a/node_modules/tool": "../../../../store/v11/links/@/tool/1.0.0/abc/node_modules/tool",
    },
    beside: "store/v11/links/@/new/file",
  },
  pyenv: shimmed("PYENV_ROOT", ".pyenv", { "versions/1.0/pip.conf": `index-url = ${INDEX}` }),
  "uv's Pythons": {
    variable: "UV_PYTHON_INSTALL_DIR",
    at: ".local/share/uv/python",
    files: { "cpython-3.13.1/bin/tool": PROGRAM, "../credentials/credentials.toml": SECRET },
    linked: "cpython-3.13.1/bin/tool",
  },
  "uv's tools": {
    variable: "UV_TOOL_DIR",
    at: ".local/share/uv/tools",
    files: { "tool/bin/tool": PROGRAM, "tool/uv-receipt.toml": `index-url = "${INDEX}"` },
    linked: "tool/bin/tool",
    beside: "other/.lock",
  },
  pipx: {
    variable: "PIPX_HOME",
    at: ".local/share/pipx",
    files: { "venvs/tool/bin/tool": PROGRAM, "venvs/tool/pipx_metadata.json": INDEX, "logs/cmd.log": SECRET },
    linked: "venvs/tool/bin/tool",
  },
  conda: whole("CONDA_PREFIX", "miniforge3", "share/tool", {
    "conda-meta/history": "",
    ".condarc": SECRET,
    "pkgs/urls.txt": SECRET,
    "envs/other/conda-meta/state": SECRET,
  }),
  rustup: {
    variable: "RUSTUP_HOME",
    at: ".rustup",
    files: { "settings.toml": "stable", "toolchains/stable/bin/tool": PROGRAM },
    run: 'cd "$RUSTUP_HOME" && "toolchains/$(cat settings.toml)/bin/tool"',
  },
  cargo: {
    variable: "CARGO_HOME",
    at: ".cargo",
    onPath: "bin",
    files: { "bin/tool": PROGRAM, "credentials.toml": SECRET },
    run: 'touch ~/.cargo/config.toml && test -f "$CARGO_HOME/config.toml" && tool',
    beside: "registry/index",
  },
  Go: whole("GOROOT", "sdk/go1.25", "pkg/tool/compile"),
  goenv: shimmed("GOENV_ROOT", ".goenv"),
  JDK: whole("JAVA_HOME", ".jdks/21", "conf/tool", {
    "lib/jvm.cfg": "",
    "conf/management/jmxremote.password": SECRET,
  }),
  sdkman: {
    variable: "SDKMAN_DIR",
    at: ".sdkman",
    onPath: "candidates/maven/3.9/bin",
    files: {
      "candidates/maven/3.9/bin/tool": shim('"$(dirname "$0")/../boot/tool"'),
      "candidates/maven/3.9/boot/tool": PROGRAM,
    },
  },
  rbenv: shimmed("RBENV_ROOT", ".rbenv"),
  Homebrew: whole("HOMEBREW_PREFIX", ".linuxbrew", "Cellar/tool/1.0/bin/tool", {
    "var/postgresql/base": SECRET,
    "etc/npmrc": NPMRC,
  }),
  "Playwright's browsers": {
    variable: "PLAYWRIGHT_BROWSERS_PATH",
    at: ".cache/ms-playwright",
    files: {
      "chromium-1200/INSTALLATION_COMPLETE": "",
      "chromium-1200/tool": PROGRAM,
      "mcp-chrome-profile/Default/Cookies": SECRET,
    },
    run: '"$PLAYWRIGHT_BROWSERS_PATH/chromium-1200/tool"',
    beside: "chromium-1201/INSTALLATION_COMPLETE",
  },
};

function install(folder, files) {
  writeFiles(folder, files);
  for (const name of Object.keys(files)) fs.chmodSync(path.join(folder, name), 0o755);
}

function link(from, to) {
  fs.mkdirSync(path.dirname(from), { recursive: true });
  fs.symlinkSync(to, from);
}

async function open() {
  const app = await createGate();
  return {
    ...app,
    add: (folders: string[], shell = {}) =>
      addProject(app.gate, {
        path: app.root,
        searchPath: [...folders, "/usr/bin:/bin"].join(":"),
        proxy: {},
        shell,
      }),
    output: async (line) => (await app.run(line)).text.replace(/\n?\[exit code \d+\]$/, "").trim(),
    names: () =>
      toolchainsOf(app.gate.projects.enter({ project: "app", agent: "tester" }).project, app.home).names,
  };
}

test("every row has a layout here, but for Nix, whose store is a system folder", () => {
  expect([...Object.keys(LAYOUTS), "Nix"].toSorted()).toEqual(TOOLCHAINS.map(({ name }) => name).toSorted());
});

for (const where of ["in its usual place", "moved out of the home"]) {
  test.each(Object.entries(LAYOUTS))(
    `%s, ${where}, runs, is read-only and keeps its secrets`,
    async (name, layout) => {
      const app = await open();
      const moved = where.startsWith("moved") && fs.mkdtempSync("/var/tmp/interlock-test-");
      if (moved) onTestFinished(() => fs.rmSync(moved, { recursive: true }));
      const folder = moved ? `${moved}/kit` : path.join(app.home, layout.at);
      install(folder, layout.files);
      writeFiles(app.home, layout.home ?? {});
      for (const [from, to] of Object.entries(layout.links ?? {})) link(`${folder}/${from}`, to);
      if (layout.linked) link(`${app.home}/.local/bin/tool`, `${folder}/${layout.linked}`);
      const onPath = layout.onPath ? `${folder}/${layout.onPath}` : `${app.home}/.local/bin`;
      await app.add([onPath], moved ? { [layout.variable]: folder } : {});
      const before = scan(folder);

      expect(app.names()).toContain(name);
      expect(await app.output(layout.run ?? "tool")).toBe("ran");
      expect(await app.output(`grep -rs canary ~ ${moved || ""}; env | grep canary; echo end`)).toBe("end");
      if (layout.beside) {
        const made = `${folder}/${layout.beside}`;
        await app.run(`mkdir -p ${path.dirname(made)} && echo mine > ${made}`);
        expect(await app.output(`cat ${made}`)).toBe("mine");
      }
      await app.run(`cd ${folder} && { find . -type f | xargs -I{} tee {}; touch new */new; rm -rf ./*; }`);
      expect(scan(folder)).toEqual(before);
    },
  );
}

test("what the owner installs or changes later counts from the next command", async () => {
  const app = await open();
  const node = ".nvm/versions/node/v22.1.0";
  const look = () => app.output(`cat ~/.nvmrc ~/${node}/etc/npmrc 2>/dev/null; echo end`);
  expect(await look()).toBe("end");
  writeFiles(app.home, { ".nvmrc": "22\n", [`${node}/etc/npmrc`]: "fund=false\n" });
  expect(await look()).toBe("22\nfund=false\nend");
  writeFiles(app.home, { ".nvmrc": "24\n", [`${node}/etc/npmrc`]: NPMRC });
  expect(await look()).toBe("24\nend");
  for (const name of [".nvm", ".nvmrc"]) fs.rmSync(`${app.home}/${name}`, { recursive: true });
  expect(await look()).toBe("end");
});

test("a link is followed when the owner adds the project, and never later", async () => {
  const app = await open();
  const { home } = app;
  writeFiles(home, {
    "disk/rustup/toolchains/a": "real\n",
    "private/toolchains/a": SECRET,
    "dotfiles/tool-versions": "nodejs 22\n",
  });
  link(`${home}/.rustup`, "disk/rustup");
  link(`${home}/.tool-versions`, "dotfiles/tool-versions");
  await app.add([]);
  const look = () =>
    app.output('cat "$RUSTUP_HOME/toolchains/a" ~/.tool-versions 2>/dev/null; grep -rs canary ~; echo end');
  expect(await look()).toBe("real\nnodejs 22\nend");
  for (const name of ["disk/rustup", "dotfiles/tool-versions"])
    fs.rmSync(`${home}/${name}`, { recursive: true });
  link(`${home}/disk/rustup`, "../private");
  link(`${home}/dotfiles/tool-versions`, "../private/toolchains/a");
  expect(await look()).toBe("end");
});

test.each(["home", "home/code", "home/.local", "home/.config", "state", "."])(
  "%s is not mounted, though a variable and PATH say that it is a toolchain",
  async (name) => {
    const app = await open();
    const folder = path.join(app.base, name);
    writeFiles(folder, { "conda-meta/history": "", "bin/tool": PROGRAM, notes: SECRET });
    await app.add([`${folder}/bin`], { CONDA_PREFIX: folder });
    expect(await app.output(`grep -rs canary ${app.base}; echo end`)).toBe("end");
  },
);

test("of more versions than are mounted, commands find the latest installed", async () => {
  lower({ mountedVersions: 2 });
  const app = await open();
  for (const [index, version] of ["9.0.0", "11.0.0", "10.0.0"].entries()) {
    const marker = `.cache/node/corepack/v1/pnpm/${version}/.corepack`;
    writeFiles(app.home, { [marker]: "{}" });
    fs.utimesSync(path.join(app.home, marker), index + 1, index + 1);
  }
  expect(await app.output("ls $COREPACK_HOME/v1/pnpm")).toBe("10.0.0\n11.0.0");
});
