// What every npm script shares: Node 24, the dependencies and the build.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { ensureNode } from "../bin/runtime.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const stamp = path.join(root, "node_modules", ".interlock-installed");
const dist = path.join(root, "dist");
const CHUNK = /-[\w-]{8}\.js$/;

/**
 * Runs a program in the checkout, on Node 24, and ends this process if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {Record<string, string>} [variables]
 * @returns {void}
 */
export function run(program, args, variables = {}) {
  const folders = [path.join(root, "node_modules", ".bin"), path.dirname(ensureNode())];
  const PATH = [...folders, process.env["PATH"]].join(path.delimiter);
  const env = { ...process.env, PATH, ...variables };
  const { status, error } = spawnSync(program, args, { cwd: root, env, stdio: "inherit" });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * Installs what the lockfile names, unless it is installed already.
 * @returns {void}
 */
export function install() {
  const lockfile = fs.readFileSync(path.join(root, "package-lock.json"));
  const wanted = createHash("sha256").update(lockfile).digest("hex");
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === wanted) return;
  console.error("Installing dependencies.");
  // A global install hands its own settings down through the environment; these flags undo them.
  const flags = ["--include=dev", "--global=false", "--prefix", root, "--dry-run=false"];
  run("npm", ["ci", "--ignore-scripts", "--loglevel=error", ...flags]);
  fs.writeFileSync(stamp, wanted);
}

/** @returns {boolean} Whether the programs that the build needs are installed. */
export function canBuild() {
  return fs.existsSync(path.join(root, "node_modules", ".bin", "tsdown"));
}

/**
 * Builds beside dist/ and renames each file into it, so that a command can start at any moment.
 * A running process may yet load a chunk that only an earlier build had.
 * @param {number} keepMs How long the files of earlier builds are kept.
 * @returns {void}
 */
export function build(keepMs) {
  fs.mkdirSync(dist, { recursive: true });
  const staging = fs.mkdtempSync(path.join(dist, ".build-"));
  process.on("exit", () => fs.rmSync(staging, { recursive: true, force: true }));
  run("tsdown", ["--log-level", "warn", "--out-dir", staging]);
  const built = fs.readdirSync(staging);
  // Entry points go last: everything that one imports is in place before it is.
  for (const name of built.toSorted((a, b) => Number(CHUNK.test(b)) - Number(CHUNK.test(a)))) {
    fs.renameSync(path.join(staging, name), path.join(dist, name));
  }
  for (const name of fs.readdirSync(dist).filter((found) => !built.includes(found))) {
    const stats = fs.statSync(path.join(dist, name), { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs >= keepMs) {
      fs.rmSync(path.join(dist, name), { recursive: true, force: true });
    }
  }
}
