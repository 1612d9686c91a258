// The only process that loads sandbox-runtime. It writes command lines, and ends the commands if the host dies.
// The library's manager is left out: it starts a proxy of its own, and makes shared folders writable.
import {
  cleanupBwrapMountPoints,
  type LinuxSandboxParams,
  wrapCommandWithSandboxLinux,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import {
  type MacOSSandboxParams,
  wrapCommandWithSandboxMacOS,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { messageOf } from "../../wire/result.ts";
import { signalTree, type Tree } from "./runtime-tree.ts";

export type Settings = MacOSSandboxParams & LinuxSandboxParams;
export type Order = { id: number } & (
  | { kind: "wrap"; settings: Settings }
  | { kind: "started"; tree: Tree }
  | { kind: "ended" }
);
export type Reply = { id: number } & ({ line: string } | { error: string });

const running = new Map<number, Tree>();

async function wrap(id: number, settings: Settings): Promise<Reply> {
  try {
    if (process.platform === "darwin") return { id, line: wrapCommandWithSandboxMacOS(settings) };
    return { id, line: await wrapCommandWithSandboxLinux(settings) };
  } catch (error) {
    return { id, error: messageOf(error) };
  }
}

process.on("message", (order: Order) => {
  if (order.kind === "wrap")
    void wrap(order.id, order.settings).then((reply) => process.send?.(reply, () => {}));
  else if (order.kind === "started") running.set(order.id, order.tree);
  else if (running.delete(order.id)) cleanupBwrapMountPoints();
});

process.on("disconnect", () => {
  for (const tree of running.values()) void signalTree(tree, "SIGKILL");
});
