#!/usr/bin/env node
// Starts the command line on a Node that is new enough.

try {
  if (process.argv[2] === "mcp" && !process.argv.some((word) => word === "--help" || word === "-h")) {
    // The bridge only carries lines to the host's socket, which any Node can do.
    await import(new URL("../dist/bridge.js", import.meta.url).href);
  } else {
    await startCommandLine();
  }
} catch (error) {
  console.error(await explain(error));
  process.exitCode = 1;
}

/** @returns {Promise<void>} */
async function startCommandLine() {
  const { existsSync, realpathSync } = await import("node:fs");
  const { ensureNode } = await import("./runtime.js");
  const cli = new URL("../dist/cli.js", import.meta.url);
  // With nothing built the import fails on any Node, so none is downloaded for it.
  const node = existsSync(cli) ? ensureNode() : process.execPath;
  if (realpathSync(node) === realpathSync(process.execPath)) await import(cli.href);
  else await relaunch(node);
}

/**
 * Runs this launcher on another Node, passes signals on to it, and ends as it ends.
 * @param {string} node
 * @returns {Promise<void>}
 */
async function relaunch(node) {
  const { spawn } = await import("node:child_process");
  for (const name of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])) {
    process.on(name, () => child.kill(name));
  }
  // `connect` gives clients this Node: the bridge runs on any, and a downloaded one is slow to start.
  const env = { ...process.env, INTERLOCK_FIRST_NODE: process.execPath };
  const child = spawn(node, process.argv.slice(1), { env, stdio: "inherit" });
  await new Promise((resolve, reject) => child.on("exit", resolve).on("error", reject));
  process.exitCode = child.exitCode ?? 1;
  if (child.signalCode) process.removeAllListeners(child.signalCode).kill(process.pid, child.signalCode);
}

/**
 * @param {unknown} error
 * @returns {Promise<string>}
 */
async function explain(error) {
  if (!(error instanceof Error)) return String(error);
  if (!("code" in error) || error.code !== "ERR_MODULE_NOT_FOUND") return error.message;
  const { existsSync } = await import("node:fs");
  const { fileURLToPath } = await import("node:url");
  const root = fileURLToPath(new URL("..", import.meta.url));
  return existsSync(`${root}scripts/setup.js`)
    ? `Interlock is not set up yet.\nIn ${root}, run: npm run setup`
    : `This copy of Interlock is incomplete: ${error.message}\nInstall it again, without --ignore-scripts.`;
}
