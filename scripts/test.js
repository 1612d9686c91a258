// `npm test`: every check and every test. With arguments, only the test files that they name.
import { providePrograms } from "./programs.js";
import { run } from "./toolchain.js";

const picked = process.argv.slice(2);

run("node", ["scripts/setup.js"]);
providePrograms();
if (picked.length === 0) {
  run("oxfmt", ["--check"]);
  run("oxlint", ["--type-aware", "--deny-warnings"]);
  run("tsc", []);
  run("depcruise", ["src"]);
  run("knip", []);
}
run("vitest", ["run", ...picked]);
