// A real Verdaccio with no uplinks, which gives nothing to anyone without a token.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Package } from "./packages.ts";
import { freePort, startServer } from "./server.ts";

const VERDACCIO = fileURLToPath(new URL("../../../node_modules/.bin/verdaccio", import.meta.url));
/** pnpm distrusts a version that was published today. */
const PUBLISHED = "2020-01-01T00:00:00.000Z";

export interface Registry {
  url: string;
  token: string;
}

export async function startRegistry(
  cleanUp: DisposableStack,
  folder: string,
  packages: Package[],
): Promise<Registry> {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}/`;
  for (const [name, versions] of Map.groupBy(packages, ({ manifest }) => manifest.name))
    store(join(folder, "storage", name), url, name, versions);
  const config = {
    storage: "./storage",
    auth: { htpasswd: { file: "./htpasswd", max_users: 1 } },
    security: { api: { jwt: { sign: { expiresIn: "1d" } } } },
    uplinks: {},
    packages: { "**": { access: "$authenticated" } },
    web: { enable: false },
    log: { type: "stdout", format: "json", level: "warn" },
  };
  fs.writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  await startServer(cleanUp, [process.execPath, VERDACCIO, "--config", "config.yaml", "--listen", address], {
    cwd: folder,
    env: { HOME: folder },
    log: join(folder, "log"),
    ready: url,
  });

  const signUp = await fetch(`${url}-/user/org.couchdb.user:owner`, {
    method: "PUT",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "owner", password: randomBytes(16).toString("hex") }),
  });
  const { token }: { token?: string } = JSON.parse(await signUp.text());
  assert.ok(token, `Verdaccio answered the sign-up with ${signUp.status}`);
  return { url, token };
}

/** Writes what publishing would leave in Verdaccio's storage, in a fraction of the time. */
function store(folder: string, url: string, name: string, packages: Package[]): void {
  fs.mkdirSync(folder, { recursive: true });
  const versions: Record<string, object> = {};
  const time: Record<string, string> = { created: PUBLISHED, modified: PUBLISHED };
  for (const { manifest, tarball } of packages) {
    const file = `${basename(name)}-${manifest.version}.tgz`;
    const bytes = fs.readFileSync(tarball);
    fs.writeFileSync(join(folder, file), bytes);
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    versions[manifest.version] = { ...manifest, dist: { integrity, tarball: `${url}${name}/-/${file}` } };
    time[manifest.version] = PUBLISHED;
  }
  const tags = { latest: packages[0]?.manifest.version };
  fs.writeFileSync(join(folder, "package.json"), JSON.stringify({ name, versions, time, "dist-tags": tags }));
}
