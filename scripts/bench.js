// `npm run bench`: times Interlock beside its peers. Arguments pick measurements by name.
import { run } from "./toolchain.js";

run("node", ["scripts/setup.js"]);
run("node", ["bench/main.ts", ...process.argv.slice(2)]);
