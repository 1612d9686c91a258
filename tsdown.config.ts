import { defineConfig } from "tsdown";

export default defineConfig({
  entry: {
    cli: "src/cli/main.ts",
    bridge: "src/cli/bridge.ts",
    host: "src/host/main.ts",
    "network-helper": "src/gate/sandbox/network-helper.ts",
    "runtime-worker": "src/gate/sandbox/runtime-worker.ts",
  },
  platform: "node",
  target: false,
  fixedExtension: false,
  dts: false,
});
