// `npm run format`
import { install, run } from "./toolchain.js";

install();
run("oxfmt", []);
