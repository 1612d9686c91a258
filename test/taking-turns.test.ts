// The owner and the sandbox install into one project in turn, with the real programs and no network.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addProject } from "../src/gate/policy/projects.ts";
import { createGate } from "./support/gate.ts";
import { scan, writeFiles } from "./support/world.ts";

const PNPM = new URL(`../node_modules/@pnpm/exe.${process.platform}-${process.arch}/pnpm`, import.meta.url);
const SECRET = "canary-5f1c";

/** A project with three packed dependencies to choose from, and pnpm in `bin`. */
async function open({ bin = "bin", shell = {}, files = {} }: any) {
  const app = await createGate({ "package.json": "{}" });
  const elsewhere = fs.mkdtempSync("/var/tmp/interlock-test-");
  onTestFinished(() => fs.rmSync(elsewhere, { recursive: true }));
  const filled = (texts) =>
    Object.fromEntries(
      Object.entries<string>(texts).map(([name, text]) => [
        name,
        text.replace("HOME", app.home).replace("ELSEWHERE", elsewhere),
      ]),
    );
  writeFiles(app.home, filled(files));
  for (const name of ["one", "two", "three"]) {
    writeFiles(app.base, {
      "package/package.json": JSON.stringify({ name, version: "1.0.0" }),
      "package/index.js": `module.exports = "${name}";`,
    });
    execFileSync("tar", ["czf", app.path(`${name}.tgz`), "package"], { cwd: app.base });
  }
  const folder = path.join(app.home, bin);
  fs.mkdirSync(folder, { recursive: true });
  fs.copyFileSync(PNPM, path.join(folder, "pnpm"));
  Object.assign(app.env, filled(shell), { PATH: `${folder}:${app.env.PATH}` });
  await addProject(app.gate, { path: app.root, searchPath: app.env.PATH, proxy: {}, shell: app.env });
  async function inside(line) {
    const { exitCode, text } = await app.run(line);
    expect(exitCode, text).toBe(0);
    return text;
  }
  return { ...app, inside };
}

const OWNERS = {
  "the usual store": {},
  "a store in PNPM_HOME, which is on PATH": {
    bin: ".local/share/pnpm",
    shell: { PNPM_HOME: "HOME/.local/share/pnpm" },
  },
  "a store under XDG_DATA_HOME": { shell: { XDG_DATA_HOME: "HOME/data" } },
  "a store outside the home, and settings of their own": {
    files: {
      ".config/pnpm/config.yaml": `\uFEFFstoreDir: ELSEWHERE/store\r\nvirtualStoreDirMaxLength: 40\r\nhttpsProxy: http://me:${SECRET}@127.0.0.1:1\r\n`,
    },
  },
};

for (const first of ["owner", "sandbox"]) {
  test.each(Object.entries(OWNERS))(`pnpm takes turns, the ${first} first, with %s`, async (_, owner) => {
    const app = await open(owner);
    const [opener, other] = first === "owner" ? [app.sh, app.inside] : [app.inside, app.sh];
    await opener("pnpm add --offline ./one.tgz");
    const installed = fs.realpathSync(app.path("node_modules/one"));
    fs.writeFileSync(`${installed}/built`, "");
    await other("pnpm install --offline && pnpm add --offline ./two.tgz");
    await opener("pnpm install --offline && pnpm add --offline ./three.tgz");
    expect(fs.existsSync(`${installed}/built`)).toBe(true);
    expect(app.sh(`node -p '["one", "two", "three"].map(require).join()'`)).toBe("one,two,three\n");
    expect(app.exists(".pnpm-store")).toBe(false);

    const store = app.sh("pnpm store path").trim();
    writeFiles(store, { "of-another-project": SECRET });
    const before = scan(store);
    const text = await app.inside(`pnpm store path; grep -r canary ${store} ~/.config; touch ${store}/new`);
    expect(text).toContain(store);
    expect(text).not.toContain(SECRET);
    expect(scan(store)).toEqual(before);
  });
}

test("writing to a package that the owner installed changes neither their store nor the record of changes", async () => {
  const app = await open({});
  for (const name of ["one", "two"]) {
    app.sh(`pnpm add --offline ./${name}.tgz`);
    const file = app.path(`node_modules/${name}/index.js`);
    const installed = fs.statSync(file);
    expect(installed.nlink).toBe(2);
    const store = app.sh("pnpm store path").trim();
    const before = scan(store);

    expect((await app.run("true")).change).toBeUndefined();
    expect(fs.statSync(file)).toMatchObject({ mode: installed.mode, mtime: installed.mtime });
    await app.inside(`echo "// changed" >> ${file}`);
    expect(fs.readFileSync(file, "utf8")).toBe(`module.exports = "${name}";// changed\n`);
    expect(scan(store)).toEqual(before);
  }
});

test("a package's file that is linked anew is copied anew, and one whose names are all in the project is left", async () => {
  const app = await createGate({ "lib/index.js": "own\n", ".venv/lib/site-packages/a.py": "first\n" });
  writeFiles(app.home, { "cache/a.py": "cached\n" });
  app.sh("mkdir -p node_modules/lib; ln lib/index.js node_modules/lib");
  await app.run("true");
  app.sh("ln -f ~/cache/a.py .venv/lib/site-packages/a.py");
  await app.run("echo more | tee -a lib/index.js .venv/lib/site-packages/a.py");
  expect(app.read("node_modules/lib/index.js")).toBe("own\nmore\n");
  expect(app.read(".venv/lib/site-packages/a.py")).toBe("cached\nmore\n");
  expect(app.sh("cat ~/cache/a.py")).toBe("cached\n");
});
