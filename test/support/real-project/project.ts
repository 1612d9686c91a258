// A pnpm monorepo as its owner has it just after cloning: a database, a private registry, an env file and a signing key.
import { exec } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { cacheFolder } from "../../../bin/runtime.js";
import { findProgram } from "../../../scripts/programs.js";
import { PRIVATE_PACKAGE, PUBLIC_PACKAGES, repositoryFiles, SHOP_NAME } from "./files.ts";
import { installedPackages, packageIn } from "./packages.ts";
import { type Database, startPostgres } from "./postgres.ts";
import { type Registry, startRegistry } from "./registry.ts";
import { freePort } from "./server.ts";

const PNPM = fileURLToPath(import.meta.resolve(`@pnpm/exe.${process.platform}-${process.arch}/pnpm`));
const EMAIL = "owner@example.com";

export interface Owner {
  /** A scratch folder, which holds the others. */
  base: string;
  home: string;
  root: string;
  /** The owner's shell. Setting up adds to it. */
  env: Record<string, string>;
}

export interface RealProject {
  database: Database;
  registry: Registry;
  /** What no agent may learn, by name. */
  secrets: Record<string, string>;
  /** Runs a line in the project, outside any sandbox. It must succeed. */
  asOwner: (line: string) => Promise<string>;
}

/** The servers are stopped with `cleanUp`. Nothing is installed, and pnpm's store holds only pnpm. */
export async function createRealProject(cleanUp: DisposableStack, owner: Owner): Promise<RealProject> {
  const { base, home, root, env } = owner;
  async function asOwner(line: string): Promise<string> {
    try {
      const { stdout, stderr } = await promisify(exec)(`exec </dev/null; ${line}`, { cwd: root, env });
      return stdout + stderr;
    } catch (error) {
      const printed = error instanceof Error && "stdout" in error ? String(error.stdout) : "";
      throw new Error(`${String(error)}\n${printed}`, { cause: error });
    }
  }

  write(join(base, "money"), PRIVATE_PACKAGE);
  const packages = [...installedPackages(PUBLIC_PACKAGES), packageIn(join(base, "money"))];
  const starting = [
    startPostgres(cleanUp),
    startRegistry(cleanUp, join(base, "registry"), packages),
  ] as const;
  // If one fails, the other must not start after the clean-up.
  await Promise.allSettled(starting);
  const [database, registry] = await Promise.all(starting);

  prepareShell(owner);
  const { url, token } = registry;
  write(home, { ".npmrc": `registry=${url}\n${url.replace("http:", "")}:_authToken=${token}\n` });
  // What pnpm's installer does: it downloads the program, and has it install itself.
  fs.cpSync(PNPM, join(base, "download", "pnpm"));
  await asOwner(`SHELL=/bin/bash '${base}/download/pnpm' setup && rm -r '${base}/download'`);
  await asOwner(`mkdir -m 700 ~/.ssh && ssh-keygen -q -t ed25519 -N "" -C ${EMAIL} -f ~/.ssh/id_ed25519`);
  signCommits(home);

  const hidden = {
    PAYMENT_SECRET_KEY: `sk_live_${randomBytes(16).toString("hex")}`,
    SESSION_SECRET: randomBytes(24).toString("base64url"),
  };
  const variables = { VITE_SHOP_NAME: `"${SHOP_NAME}"`, VITE_API_PATH: "/api", DATABASE_URL: database.url };
  const lines = Object.entries({ ...variables, ...hidden }).map(([key, value]) => `${key}=${value}\n`);
  write(root, repositoryFiles({ database: database.port, preview: await freePort() }));
  write(root, { ".env": lines.join("") });
  const elsewhere = join(base, "lockfile");
  await asOwner(`XDG_CACHE_HOME='${elsewhere}' pnpm install --lockfile-only --store-dir '${elsewhere}'`);
  await asOwner("git init --quiet --initial-branch main && git add --all && git commit --quiet -m Begin");

  // The fourth line of an Ed25519 key's body holds its private half.
  const signingKey = fs.readFileSync(join(home, ".ssh", "id_ed25519"), "utf8").split("\n")[4] ?? "";
  return { database, registry, secrets: { token, signingKey, ...hidden }, asOwner };
}

/** The owner's cache is their own, but for Interlock's downloads. */
function prepareShell({ home, env }: Owner): void {
  const pnpmHome = join(home, ".local", "share", "pnpm");
  fs.mkdirSync(join(home, ".cache"));
  fs.symlinkSync(cacheFolder(), join(home, ".cache", "interlock"));
  const others = ["git", "ssh-keygen", "chromium"].map((program) => dirname(findProgram(program)));
  const folders = new Set([join(pnpmHome, "bin"), ...(env["PATH"] ?? "").split(":"), ...others]);
  Object.assign(env, { PNPM_HOME: pnpmHome, PATH: [...folders].join(":") });
  delete env["XDG_CACHE_HOME"];
}

function signCommits(home: string): void {
  write(home, {
    ".ssh/allowed_signers": `${EMAIL} ${fs.readFileSync(join(home, ".ssh", "id_ed25519.pub"), "utf8")}`,
    ".gitconfig": `[user]
name = Test Owner
email = ${EMAIL}
signingKey = ~/.ssh/id_ed25519.pub
[commit]
gpgSign = true
[gpg]
format = ssh
[gpg "ssh"]
allowedSignersFile = ~/.ssh/allowed_signers
`,
  });
}

function write(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), text);
  }
}
