// `npm run setup`, and with --prepare the script that npm runs before it packs or installs a checkout.
import { offerBubblewrap } from "../bin/runtime.js";
import { build, canBuild, install } from "./toolchain.js";

const MONTH_MS = 30 * 24 * 60 * 60 * 1000;

const preparing = process.argv.includes("--prepare");
const packing = preparing && ["pack", "publish"].includes(process.env["npm_command"] ?? "");
if (!preparing || !canBuild()) install();
// A package holds one build and no more.
build(packing ? 0 : MONTH_MS);
offerBubblewrap();
