// `npm run setup`, and with --prepare the script that npm runs before it packs or installs a checkout.
import { offerBubblewrap } from "../bin/runtime.js";
import { build, canBuild, install } from "./toolchain.js";

const preparing = process.argv.includes("--prepare");
if (!preparing || !canBuild()) install();
build();
offerBubblewrap();
