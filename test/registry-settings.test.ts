import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { isDownload } from "../src/gate/registries/downloads.ts";
import { ownersRegistries } from "../src/gate/registries/settings/owner.ts";
import { settingsFor } from "../src/gate/registries/settings/sandbox.ts";
import { type Registry, registry } from "../src/wire/access.ts";
import { scratchFolder, writeFiles } from "./support/world.ts";

const A = "https://a.example.com";
const B = "https://b.example.com";
const PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
const basic = (login) => `Basic ${btoa(login)}`;

interface Machine {
  home?: Record<string, string>;
  project?: Record<string, string>;
  shell?: Record<string, string>;
}

function folderWith(files = {}) {
  const folder = scratchFolder();
  writeFiles(folder, files);
  return folder;
}

function read({ home, project, shell = {} }: Machine) {
  return ownersRegistries({ home: folderWith(home), root: folderWith(project), shell, searchPath: "" });
}

/** The machine that runs the tests may have registries of its own in /etc. */
function lines({ registries }) {
  return registries
    .filter(({ url }) => /example\.com|localhost/.test(url))
    .map(({ tool, name = "-", url, authorization, explicit }) =>
      [tool, name, url, authorization, explicit && "explicit"].filter(Boolean).join(" "),
    );
}

const TOKEN_LINE = { ".npmrc": "//b.example.com/npm/:_authToken=tok\n" };
const NETRC = {
  ".netrc": 'machine a.example.com\n  login me\n  password "p w"\n\ndefault login any password one\n',
};

const CASES: [string, Machine, string[]][] = [
  [
    "npm: scopes, variables, and the nearest login",
    {
      home: {
        ".npmrc": `registry=${A}/npm\n@corp:registry=${B}/x/\n//a.example.com/:_authToken=far\n//a.example.com/npm/:_authToken=\${T}\n//b.example.com/:username=me\n//b.example.com/:_password="${btoa("p:w")}"\n`,
      },
      shell: { T: "tok" },
    },
    [`npm default ${A}/npm Bearer tok`, `npm @corp ${B}/x/ ${basic("me:p:w")}`, `npm - ${A}/ Bearer far`],
  ],
  [
    "npm: the shell over userconfig",
    {
      home: { "other/rc": `registry=${A}/\n@corp:registry=${A}/c/\n`, ".npmrc": `@no:registry=${A}\n` },
      shell: {
        NPM_CONFIG_USERCONFIG: "~/other/rc",
        npm_config_registry: B,
        "npm_config_//b.example.com/:_auth": "YTpi",
      },
    },
    [`npm default ${B} Basic YTpi`, `npm @corp ${A}/c/`],
  ],
  [
    "npm: a login with no place stays with the registry beside it",
    {
      home: { ".npmrc": `registry=${A}/\n_auth=YTpi\n` },
      shell: { npm_config_registry: B },
    },
    [`npm default ${B}`],
  ],
  ["npm: a token that nothing uses", { home: TOKEN_LINE }, []],
  [
    "npm: a project selects a token, and neither moves it nor makes it http",
    {
      home: TOKEN_LINE,
      project: {
        ".npmrc": `@corp:registry=http://b.example.com/elsewhere/\nregistry=${A}\n//a.example.com/:_authToken=\${T}\n`,
      },
      shell: { T: "tok" },
    },
    [`npm - ${B}/npm/ Bearer tok`],
  ],
  [
    "npm: a host that only looks alike selects nothing",
    {
      home: TOKEN_LINE,
      project: { "yarn.lock": `resolved "${B}.example.org/a.tgz"\nresolved "${B}:8443/a.tgz"\n` },
    },
    [],
  ],
  [
    "npm: loopback is http",
    {
      home: { ".npmrc": "//localhost:4873/:_authToken=tok\n" },
      project: { "pnpm-lock.yaml": "resolution: {tarball: http://localhost:4873/a/-/a-1.0.0.tgz}\n" },
    },
    ["npm - http://localhost:4873/ Bearer tok"],
  ],
  [
    "pnpm: logins by scope",
    {
      home: {
        ".config/pnpm/config.yaml": `_auth:\n  ${A}/:\n    "@": { authToken: 0123 }\n    "@corp": { authToken: two }\n`,
      },
    },
    [`npm default ${A}/ Bearer 0123`, `npm @corp ${A}/ Bearer two`],
  ],
  [
    "pnpm: routes, and auth.ini over .npmrc over rc",
    {
      home: {
        ".config/pnpm/config.yaml": `registries:\n  ${B}/:\n    scopes: ["@corp"]\n`,
        ".config/pnpm/auth.ini": "//b.example.com/:_authToken=new\n",
        ".config/pnpm/rc": `registry=${B}/old/\n`,
        ".npmrc": `registry=${A}/\n//b.example.com/:_authToken=old\n`,
      },
    },
    [`npm default ${A}/`, `npm @corp ${B}/ Bearer new`],
  ],
  [
    "Yarn 1: its own file",
    {
      home: {
        ".yarnrc": `# yarn lockfile v1\n\nregistry "${A}/"\n"@corp:registry" "${B}/npm/"\n`,
        ...TOKEN_LINE,
      },
      project: { "yarn.lock": "" },
    },
    [`npm default ${A}/`, `npm @corp ${B}/npm/ Bearer tok`],
  ],
  [
    "Yarn 1: not in a project of npm's",
    { home: { ".yarnrc": `registry "${A}/"\n` }, project: { "package-lock.json": "{}" } },
    [],
  ],
  [
    "Yarn: scopes, logins and fallbacks",
    {
      home: {
        ".yarnrc.yml": `npmRegistryServer: ${A}\nnpmAuthToken: "\${T:-else}"\nnpmScopes:\n  corp:\n    npmRegistryServer: ${B}/x\nnpmRegistries:\n  //b.example.com/x:\n    npmAuthIdent: me:pw\n`,
      },
    },
    [`yarn default ${A} Bearer else`, `yarn @corp ${B}/x ${basic("me:pw")}`],
  ],
  [
    "Yarn: a project cannot give a token its registry",
    {
      home: { ".yarnrc.yml": "npmAuthToken: tok\n" },
      project: { ".yarnrc.yml": `npmRegistryServer: ${A}\n` },
    },
    [],
  ],
  [
    "pip: passwords in URLs, and values over several lines",
    {
      home: {
        ".config/pip/pip.conf": `[global]\nindex-url = ${B}/no\nextra_index_url:\n  https://tok@b.example.com/simple/\n  ${A}/more\n[install]\nindex-url = https://me:p%40w;@a.example.com/simple\n`,
      },
    },
    [
      `pip default ${A}/simple ${basic("me:p@w;")}`,
      `pip extra-1 ${B}/simple/ ${basic("tok:")}`,
      `pip extra-2 ${A}/more`,
    ],
  ],
  [
    "pip: .netrc, but never its default login",
    {
      home: NETRC,
      shell: { PIP_INDEX_URL: `${A}/simple`, PIP_EXTRA_INDEX_URL: `${B}/simple` },
    },
    [`pip default ${A}/simple ${basic("me:p w")}`, `pip extra-1 ${B}/simple`],
  ],
  [
    "pip: a project's index selects a login",
    {
      home: NETRC,
      project: { "requirements.txt": "--index-url http://a.example.com/simple\nlib\n" },
    },
    [`pip - ${A}/ ${basic("me:p w")}`],
  ],
  [
    "pip: a project's home page does not",
    { home: NETRC, project: { "pyproject.toml": `[project.urls]\nhome = "${A}/corp/app"\n` } },
    [],
  ],
  [
    "uv: indexes and their variables",
    {
      home: {
        ".config/uv/uv.toml": `[[index]]\nname = "my-corp"\nurl = "${A}/simple"\ndefault = true\n[[index]]\nname = "gpu"\nurl = "${B}/gpu"\nexplicit = true\n`,
      },
      shell: { UV_INDEX_MY_CORP_USERNAME: "me", UV_INDEX_MY_CORP_PASSWORD: "pw" },
    },
    [
      `uv my-corp ${A}/simple ${basic("me:pw")}`,
      `uv default ${A}/simple ${basic("me:pw")}`,
      `uv gpu ${B}/gpu explicit`,
    ],
  ],
  [
    "uv: a project cannot give a password its index",
    {
      project: { "pyproject.toml": `[[tool.uv.index]]\nname = "corp"\nurl = "${A}/simple"\n` },
      shell: { UV_INDEX_CORP_PASSWORD: "pw" },
    },
    [],
  ],
  [
    "uv: a stored login",
    {
      home: {
        ".local/share/uv/credentials/credentials.toml": `[[credential]]\nservice = "${A}/"\nusername = "me"\npassword = "pw"\n`,
      },
      shell: { UV_DEFAULT_INDEX: `${A}/simple` },
    },
    [`uv default ${A}/simple ${basic("me:pw")}`],
  ],
  [
    "cargo: a replaced source, and never the token for publishing",
    {
      home: {
        ".cargo/config.toml": `[registries.corp]\nindex = "sparse+${A}/index/"\n[source.crates-io]\nreplace-with = "corp"\n`,
        ".cargo/credentials.toml": '[registry]\ntoken = "publish"\n[registries.corp]\ntoken = "Bearer tok"\n',
      },
    },
    [`cargo corp ${A}/index/ Bearer tok`, `cargo default ${A}/index/ Bearer tok`],
  ],
  [
    "cargo: variables, under the project's spelling",
    {
      project: { "Cargo.toml": '[dependencies]\nlib = { version = "1", registry = "my_corp" }\n' },
      shell: { CARGO_REGISTRIES_MY_CORP_INDEX: `sparse+${A}/`, CARGO_REGISTRIES_MY_CORP_TOKEN: "tok" },
    },
    [`cargo my_corp ${A}/ tok`],
  ],
  [
    "cargo: a project cannot give a token its index",
    {
      home: { ".cargo/credentials.toml": '[registries.corp]\ntoken = "tok"\n' },
      project: { ".cargo/config.toml": `[registries.corp]\nindex = "sparse+${A}/"\n` },
    },
    [],
  ],
];

describe("the owner's settings", () => {
  test.each(CASES)("%s", async (_, machine, expected) => {
    expect(lines(await read(machine))).toEqual(expected);
    const asOnWindows = Object.entries(machine.home ?? {}).map(([name, text]) => [
      name,
      `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    ]);
    expect(lines(await read({ ...machine, home: Object.fromEntries(asOnWindows) }))).toEqual(expected);
  });

  test.each<[string, Machine]>([
    [".yarnrc.yml is broken at line 2", { home: { ".yarnrc.yml": "a: b\nnpmAuthToken: hunter2: x\n" } }],
    [
      "credentials.toml is broken at line 2",
      { home: { ".cargo/credentials.toml": "[registries.a]\ntoken = hunter2\n" } },
    ],
    ["pip.conf is broken at line 2", { home: { ".pip/pip.conf": "[global]\nhunter2\n" } }],
    ["could not be read", { home: { ".npmrc": "hunter2\0" } }],
    ["needs the variable T", { home: { ".npmrc": "//a.example.com/:_authToken=hunter2${T}\n" } }],
    ["helper program", { home: { ".npmrc": "//a.example.com/:tokenHelper=/bin/hunter2\n" } }],
    ["client certificate", { home: { ".npmrc": "key=hunter2\n" } }],
    ["keyring", { shell: { PIP_KEYRING_PROVIDER: "subprocess" } }],
    ["git index", { shell: { CARGO_REGISTRIES_CORP_INDEX: "https://me:hunter2@a.example.com/index.git" } }],
    ["not plain http", { shell: { PIP_INDEX_URL: `${A}/simple?token=hunter2` } }],
    ["not plain http", { shell: { PIP_INDEX_URL: "https://me:hunter2/@a.example.com/simple" } }],
    [
      "path of its URL seems to hold a token",
      { home: { ".npmrc": `registry=${A}/\${CORP_TOKEN}/\n` }, shell: { CORP_TOKEN: "hunter2" } },
    ],
    [
      "a header cannot hold",
      { shell: { YARN_NPM_REGISTRY_SERVER: A, YARN_NPM_AUTH_TOKEN: "hunter2\nHost: b" } },
    ],
    ["project's .npmrc holds a token", { project: { ".npmrc": "//a.example.com/:_authToken=hunter2\n" } }],
    ["project's .yarnrc.yml needs the variable T", { project: { ".yarnrc.yml": 'npmAuthToken: "${T}"\n' } }],
  ])("a note says: %s", async (words, machine) => {
    const found = await read(machine);
    expect(found.notes).toContainEqual(expect.stringContaining(words));
    expect(JSON.stringify(found)).not.toContain("hunter2");
  });

  test("no file in the project counts as the owner's, and no link in it is followed", async () => {
    const root = folderWith({ rc: `registry=${A}/\n`, "ca.pem": PEM });
    const home = folderWith({ ...TOKEN_LINE, lock: `${B}/npm/a.tgz` });
    fs.symlinkSync(path.join(home, "lock"), path.join(root, "yarn.lock"));
    fs.symlinkSync(path.join(root, "rc"), path.join(home, "rc"));
    const shell = { npm_config_globalconfig: "~/rc", NODE_EXTRA_CA_CERTS: path.join(root, "ca.pem") };
    const found = await ownersRegistries({ home, root, shell, searchPath: "" });
    expect(lines(found)).toEqual([]);
    expect(found.certificates.filter((file) => file.startsWith(root))).toEqual([]);
  });

  test("certificates are real files of PEM with no key in them", async () => {
    const home = folderWith({
      ...Object.fromEntries(["npm", "yarn", "cargo", "git"].map((name) => [`${name}.pem`, PEM])),
      "key.pem": `${PEM}-----BEGIN PRIVATE KEY-----\n`,
      ".npmrc": "cafile=~/link.pem\n",
      ".yarnrc.yml": "httpsCaFilePath: ./yarn.pem\n",
      ".cargo/config.toml": '[http]\ncainfo = "cargo.pem"\n',
      ".gitconfig": "[http]\nsslCAInfo = ~/git.pem\n",
    });
    fs.symlinkSync("npm.pem", path.join(home, "link.pem"));
    const shell = {
      SSL_CERT_FILE: `${home}/key.pem`,
      CURL_CA_BUNDLE: `${home}/.npmrc`,
      PIP_CERT: `${home}/absent`,
    };
    const { certificates } = await ownersRegistries({ home, root: scratchFolder(), shell, searchPath: "" });
    expect(certificates).toEqual(["npm", "yarn", "cargo", "git"].map((name) => `${home}/${name}.pem`));
  });

  test("the installed npm names the default registry, whose token is then kept", async () => {
    const root = folderWith({ "package.json": "{}", "bin/npm": '#!/bin/sh\ntouch "$0.ran"\n' });
    fs.chmodSync(`${root}/bin/npm`, 0o755);
    const owner = {
      home: scratchFolder(),
      root,
      shell: {},
      searchPath: `${root}/bin:${process.env["PATH"]}`,
    };
    const { defaults } = await ownersRegistries(owner);
    expect(defaults).toEqual([{ tool: "npm", url: expect.stringMatching(/^https?:/) }]);
    expect(fs.existsSync(`${root}/bin/npm.ran`)).toBe(false);

    const url = defaults[0]?.url ?? "";
    writeFiles(owner.home, { ".npmrc": `${url.replace(/^\w+:/, "")}:_authToken=tok\n` });
    expect((await ownersRegistries(owner)).registries).toContainEqual({
      tool: "npm",
      url,
      authorization: "Bearer tok",
    });
  });
});

describe("the sandbox's settings", () => {
  test("there are none without registries", () => {
    expect(settingsFor([])).toEqual({});
  });

  test.each(CASES.filter(([, , expected]) => expected.length > 0))(
    "name the same registries and no secret: %s",
    async (_, machine) => {
      const { registries } = await read(machine);
      const home = settingsFor(registries, () => true);
      const places = (list: Registry[]) =>
        list.filter(({ name }) => name).map(({ tool, name, url, explicit }) => [tool, name, url, explicit]);
      expect(places((await read({ home })).registries)).toEqual(places(registries));
      for (const { authorization } of registries.filter((each) => each.authorization))
        expect(JSON.stringify(home)).not.toMatch(
          new RegExp(`\\b${RegExp.escape(authorization?.split(" ").at(-1) ?? "")}\\b`),
        );
    },
  );

  test("a placeholder goes only where there is a token", () => {
    const registries: Registry[] = [
      { tool: "yarn", name: "default", url: A },
      { tool: "yarn", url: `${B}/x/` },
    ];
    expect(Object.keys(JSON.parse(settingsFor(registries)[".yarnrc.yml"] ?? "").npmRegistries)).toEqual([
      `${B}/x`,
    ]);
  });

  test("a URL stays text", async () => {
    const home = settingsFor(
      (["npm", "yarn"] as const).map((tool) => ({ tool, name: "default", url: `${A}/\${T}/` })),
    );
    expect(lines(await read({ home, shell: { T: "filled" } }))).toEqual([
      `npm default ${A}/$%7BT}/`,
      `yarn default ${A}/$%7BT}/`,
    ]);
    for (const url of [`${A}/\nx=y`, `${A}/"`, `${A}/\u0085${B}`, 'https://a".example.com/'])
      expect(registry.safeParse({ tool: "pip", url }).data?.url ?? "").not.toMatch(/[^ -~]|"/);
  });

  test.each([
    ["npm", ["install", "--no-audit", "--no-update-notifier"]],
    ["pnpm", ["install", "--config.update-notifier=false"]],
  ])(
    "the real %s asks only for downloads, and sends the owner's header only from the owner's home",
    async (tool, args) => {
      const packed = folderWith({ "package/package.json": '{"name":"@corp/lib","version":"1.0.0"}' });
      const { stdout: tarball } = await promisify(execFile)("tar", ["cz", "package"], {
        cwd: packed,
        encoding: "buffer",
      });
      const seen: http.IncomingMessage[] = [];
      const server = http.createServer((request, response) => {
        seen.push(request);
        const dist = {
          tarball: `${url}@corp/lib/-/lib-1.0.0.tgz`,
          integrity: `sha512-${hash("sha512", tarball, "base64")}`,
        };
        const versions = { "1.0.0": { name: "@corp/lib", version: "1.0.0", dist } };
        const about = {
          name: "@corp/lib",
          "dist-tags": { latest: "1.0.0" },
          versions,
          time: { "1.0.0": new Date(0) },
        };
        response.end(request.url?.endsWith(".tgz") ? tarball : JSON.stringify(about));
      });
      await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
      onTestFinished(() => void server.close());
      const place = `//127.0.0.1:${Object(server.address()).port}/npm/`;
      const url = `http:${place}`;

      const install = async (home) => {
        const cwd = folderWith({ "package.json": '{"dependencies":{"@corp/lib":"1.0.0"}}' });
        const PATH = `${path.resolve("node_modules/.bin")}:${process.env["PATH"]}`;
        await promisify(execFile)(tool, args, { cwd, env: { HOME: folderWith(home), PATH } });
        expect(fs.existsSync(`${cwd}/node_modules/@corp/lib/package.json`)).toBe(true);
        return seen.splice(0);
      };
      const home = { ".npmrc": `registry=${url}\n${place}:username=me\n${place}:_password=${btoa("pw")}\n` };
      const registries = (await read({ home })).registries.filter((each) => each.tool === "npm");
      const headers = (requests) => [...new Set(requests.map((request) => request.headers.authorization))];
      expect(headers(await install(home))).toEqual(registries.map(({ authorization }) => authorization));

      const requests = await install(settingsFor(registries));
      expect(headers(requests)).toEqual([undefined]);
      for (const { method = "", url: asked = "" } of requests)
        expect(isDownload({ tool: "npm", url }, method, new URL(asked, url))).toBe(true);
    },
  );
});
