#!/usr/bin/env node
// Starts the command line on a Node that is new enough.

if (process.argv[2] === "mcp" && !process.argv.some((word) => word === "--help" || word === "-h")) {
  // The bridge only carries lines to the host's socket, which any Node can do.
  await import(new URL("../dist/bridge.js", import.meta.url).href);
} else {
  await startCommandLine().catch((/** @type {unknown} */ error) => {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  });
}

/** @returns {Promise<void>} */
async function startCommandLine() {
  const { ensureNode } = await import("./runtime.js");
  const cli = new URL("../dist/cli.js", import.meta.url);
  const node = ensureNode();
  if (node === process.execPath) {
    await import(cli.href);
    return;
  }
  const { spawn } = await import("node:child_process");
  const { fileURLToPath } = await import("node:url");
  const child = spawn(node, [fileURLToPath(cli), ...process.argv.slice(2)], { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("exit", (code, signal) => {
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
    else process.exit(code);
  });
}
