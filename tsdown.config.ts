import { defineConfig, type UserConfig } from "tsdown";

const shared: UserConfig = {
  platform: "node",
  target: false,
  fixedExtension: false,
  dts: false,
  clean: false,
  // Bundled, the libraries load in a third of the time and memory. These find files beside themselves.
  deps: {
    alwaysBundle: (id) => !/^(@vscode\/ripgrep|@anthropic-ai\/sandbox-runtime|pino|jsonc-parser)/.test(id),
    onlyBundle: false,
  },
};

export default defineConfig([
  { ...shared, entry: { cli: "src/cli/main.ts" } },
  { ...shared, entry: { bridge: "src/cli/bridge.ts" } },
  {
    ...shared,
    entry: {
      host: "src/host/main.ts",
      "network-helper": "src/gate/sandbox/network-helper.ts",
      "runtime-worker": "src/gate/sandbox/runtime-worker.ts",
    },
  },
]);
