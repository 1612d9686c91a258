import { defineConfig, type UserConfig } from "tsdown";

const shared: UserConfig = {
  platform: "node",
  target: false,
  fixedExtension: false,
  dts: false,
  clean: false,
  // Bundled, the libraries load in a third of the time and memory. These find files beside themselves.
  deps: {
    alwaysBundle: (id) =>
      !/^(@vscode\/ripgrep|@anthropic-ai\/sandbox-runtime|@napi-rs\/keyring|pino|jsonc-parser)/.test(id),
    onlyBundle: false,
  },
};

export default defineConfig([
  { ...shared, entry: { cli: "src/cli/main.ts" } },
  { ...shared, entry: { bridge: "src/cli/bridge.ts" } },
  {
    ...shared,
    // V8 keeps the source, at two bytes a character unless all of it is ASCII. Names and lines stay, for stack traces.
    minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
    outputOptions: { comments: { legal: true, annotation: false, jsdoc: false } },
    entry: {
      host: "src/host/main.ts",
      "network-helper": "src/gate/sandbox/network-helper.ts",
      "runtime-worker": "src/gate/sandbox/runtime-worker.ts",
    },
  },
]);
