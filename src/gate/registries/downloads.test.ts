import { expect, test } from "vitest";
import type { Registry } from "../../wire/access.ts";
import { isDownload } from "./downloads.ts";

const ORIGIN = "https://packages.example.com";
const WHEEL = "corp_lib-1.0-py3-none-any.whl";

function passes(tool: Registry["tool"], own: string, path: string, method = "GET") {
  return isDownload({ tool, url: ORIGIN + own }, method, new URL(ORIGIN + path));
}

/** A server, the tool, the registry's path, and what the tool asks for. A path with no first slash follows the registry's. */
const DOWNLOADS: [string, Registry["tool"], string, string[]][] = [
  [
    "Verdaccio",
    "npm",
    "/",
    ["lib", "JSONStream", "@corp%2flib", "%40corp%2Flib", "@corp/lib", "lib/1.0.0-rc.1", "pnpm/latest"],
  ],
  [
    "Verdaccio",
    "yarn",
    "/",
    ["lib/-/lib-1.0.0.tgz", "@corp/raw/-/raw-1.0.0.tgz", "@corp%2flib/-/lib-1.0.0%2B1.tgz"],
  ],
  ["GitHub", "npm", "/corp/", ["@corp%2flib", "/download/@corp/media/1.0.0/0a1b2c3d"]],
  [
    "GitLab",
    "npm",
    "/api/v4/packages/npm/",
    ["@corp%2flib", "/api/v4/projects/7/packages/npm/@corp/lib/-/@corp/lib-1.0.0.tgz"],
  ],
  ["GitLab", "npm", "/api/v4/projects/corp%2Flib/packages/npm/", ["@corp%2flib"]],
  [
    "a token for a whole host",
    "npm",
    "/",
    ["api/v4/groups/3/-/packages/npm/@corp%2flib", "artifactory/api/npm/main/lib"],
  ],
  ["Artifactory", "npm", "/artifactory/api/npm/main/", ["lib", "@corp/lib/-/@corp/lib-1.0.0.tgz"]],
  ["Nexus", "npm", "/repository/npm-all/", ["lib", "lib/-/lib-1.0.0.tgz"]],
  ["CodeArtifact", "npm", "/npm/main/", ["@corp%2flib", "@corp/lib/-/lib-1.0.0.tgz"]],
  [
    "Azure",
    "npm",
    "/corp/Web%20Shop/_packaging/feed/npm/registry/",
    ["lib", "/corp/0a-1b/_packaging/2c-3d/npm/registry/lib/-/lib-1.0.0.tgz"],
  ],
  ["Google", "npm", "/project/main/", ["@corp%2flib", "@corp/lib/-/@corp/lib-1.0.0.tgz"]],
  ["Gitea", "npm", "/api/packages/corp/npm/", ["%40corp%2Flib/-/1.0.0/lib-1.0.0.tgz"]],
  [
    "a plain index",
    "pip",
    "/simple/",
    ["corp-lib/", `/packages/ab/cd/${WHEEL}.metadata`, "/packages/corp-lib-1.0.tar.gz"],
  ],
  [
    "GitLab",
    "pip",
    "/api/v4/groups/3/-/packages/pypi/simple/",
    ["corp-lib/", `/api/v4/projects/7/packages/pypi/files/0a1b/${WHEEL}`],
  ],
  [
    "Artifactory",
    "uv",
    "/artifactory/api/pypi/main/simple/",
    [
      "corp-lib/",
      `/artifactory/api/pypi/main/packages/packages/ab/cd/ef/${WHEEL}`,
      "/artifactory/api/pypi/main/corp-lib/1.0/corp_lib-1.0.tar.gz",
    ],
  ],
  [
    "Nexus",
    "pip",
    "/repository/py/simple/",
    ["archive/", "/repository/py/packages/corp-lib/1.0/corp_lib-1.0.tar.gz"],
  ],
  [
    "CodeArtifact",
    "pip",
    "/pypi/main/simple/",
    ["corp-lib/", "corp-lib/1.0/corp_lib-1.0%2Bcpu-py3-none-any.whl"],
  ],
  [
    "Azure",
    "uv",
    "/corp/_packaging/feed/pypi/simple/",
    ["corp-lib/", `/corp/_packaging/2c-3d/pypi/download/corp-lib/1/${WHEEL}`],
  ],
  ["Google", "pip", "/project/main/simple/", ["corp-lib/", "/project/main/corp-lib/corp_lib-1.0.tar.gz"]],
  ["devpi", "pip", "/corp/dev/+simple/", ["corp-lib/", `/root/mirror/%2Bf/0a1/b2c/${WHEEL}`]],
  ["a login for a whole host", "pip", "/", ["team/py/simple/corp-lib/", `team/py/corp-lib/${WHEEL}`]],
  [
    "a sparse index",
    "cargo",
    "/index/",
    ["config.json", "1/a", "2/ab", "3/a/abc", "co/rp/corp-lib", "/api/v1/crates/blob/1.0.0/download"],
  ],
  [
    "a sparse index",
    "cargo",
    "/cargo/main/",
    ["crates/corp-lib/1.0.0", "/files/corp-lib/corp-lib-1.0.0.crate"],
  ],
];

test.each(DOWNLOADS)("%s serves downloads to %s at %s", (_, tool, own, paths) => {
  const whole = paths.map((path) => (path.startsWith("/") ? path : own + path));
  for (const written of [own, own.slice(0, -1)])
    for (const method of ["GET", "HEAD"])
      expect(whole.filter((path) => !passes(tool, written, path, method))).toEqual([]);
});

const OTHER_REQUESTS = [
  ["", "-/whoami", "-/npm/v1/tokens", "-/npm/v1/user", "-/user/org.couchdb.user:me", "-/v1/login", "-/all"],
  [
    "-/v1/search",
    "-/v1/search?text=a",
    "_session",
    "lib?write=true",
    "lib/-rev/1",
    "-/verdaccio/data/packages",
  ],
  [
    "api/v4/user",
    "api/v4/personal_access_tokens",
    "api/v4/projects/7/variables",
    "api/v1/me",
    "api/v1/crates",
  ],
  ["api/v1/crates/lib/owners", "artifactory/api/security/apiKey", "service/rest/v1/security/users", "+api"],
  ["artifactory/api/npm/main/auth/corp", "artifactory/api/npm/main/-/whoami", "corp/_apis/tokens/pats"],
  ["api/v4/projects/7/repository/archive.tar.gz", "api/v4/projects/7/repository/files/a-1.0.0.crate"],
  ["corp/app/-/archive/v1/app-1.tar.gz", "corp/app/archive/app-1.0.zip", "packages/app/archive/app-1.0.zip"],
  ["corp/app/-/raw/main/lib/-/lib-1.0.0.tgz", `corp/app/raw/main/${WHEEL}`, "corp/app.git/info/refs"],
  ["lib/../-/whoami", "lib/%2e%2e/-/whoami", "@corp%2f..", "@corp%2f%2e%2e", "lib%252f..", "..;/lib", "/lib"],
  ["lib%5c..%5cadmin", "lib%00", "lib%2f-%2fwhoami", `packages/..%2f..%2f${WHEEL}`, "a".repeat(2000)],
].flat();

test.each(["npm", "pip", "cargo"] as const)("no other request on %s's host is a download", (tool) => {
  for (const own of ["/", "/main/", "/simple/"]) {
    const paths = OTHER_REQUESTS.map((path) => `/${path}`);
    expect(paths.filter((path) => passes(tool, own, path))).toEqual([]);
  }
});

test("nor is one for an account under the registry's own path", () => {
  const paths = ["-/whoami", "-/npm/v1/tokens", "-/v1/search", "../other/lib"].map((path) => `/main/${path}`);
  expect(paths.filter((path) => passes("npm", "/main/", path))).toEqual([]);
});

test.each(["PUT", "POST", "DELETE", "PATCH", "OPTIONS"])("%s is no download", (method) => {
  expect(passes("npm", "/", "/lib", method)).toBe(false);
});

test.each(["http://packages.example.com", `${ORIGIN}:8443`, `${ORIGIN}.example.org`])(
  "%s is another origin",
  (other) => {
    expect(isDownload({ tool: "npm", url: ORIGIN }, "GET", new URL(`${other}/lib`))).toBe(false);
  },
);
