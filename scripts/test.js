// `npm test`: every check and every test. With arguments, only the test files that they name.
import fs from "node:fs";
import { downloaded, installFromConda, onPath } from "../bin/runtime.js";
import { run } from "./toolchain.js";

const picked = process.argv.slice(2);

run("node", ["scripts/setup.js"]);
// sandbox-runtime, which the sandbox's contract is also tested against, needs socat on Linux.
if (process.platform === "linux" && !onPath("socat") && !fs.existsSync(downloaded("socat"))) {
  installFromConda("socat", "socat");
}
if (picked.length === 0) {
  run("oxfmt", ["--check"]);
  run("oxlint", ["--type-aware", "--deny-warnings"]);
  run("tsc", []);
  run("depcruise", ["src"]);
  run("knip", []);
}
run("vitest", ["run", ...picked]);
