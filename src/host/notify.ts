import { execFile } from "node:child_process";
import { findProgram } from "../base/programs.ts";
import { maskSecrets } from "../base/secrets.ts";
import type { Gate } from "../gate/gate.ts";
import { visible } from "../wire/visible.ts";

/** A burst of requests raises one notification. */
const QUIET_MS = 2000;
const APPLESCRIPT = [
  "on run argv",
  "display notification (item 2 of argv) with title (item 1 of argv)",
  "end run",
];

/** A notification is a courtesy. Where there is no desktop it fails, and the request waits all the same. */
export function notifyOfRequests(
  gate: Gate,
  program = findProgram(process.platform === "darwin" ? "osascript" : "notify-send"),
): void {
  let lastAt = 0;
  gate.calls.on("asked", (id) => {
    const request = gate.calls.get(id);
    if (!program || !request?.question || !gate.policy.current().notify || Date.now() - lastAt < QUIET_MS)
      return;
    lastAt = Date.now();
    const summary = visible(maskSecrets(request.question.summary, gate.policy.secrets()).slice(0, 200));
    const title = `Interlock: ${request.agent} asks, in ${request.project}`;
    const body = `${request.tool} ${summary}\nAnswer with: interlock watch`;
    const args =
      process.platform === "darwin"
        ? [...APPLESCRIPT.flatMap((line) => ["-e", line]), title, body]
        : ["--app-name=Interlock", "--", title, asPlainText(body)];
    const env = { DBUS_SESSION_BUS_ADDRESS: `unix:path=/run/user/${process.getuid?.()}/bus` };
    execFile(
      program,
      args,
      { env, timeout: 5000 },
      (error) => error && gate.log.debug({ err: error }, "no notification"),
    );
  });
}

/** notify-send reads backslash escapes in a body, and the desktop then reads markup. */
function asPlainText(body: string): string {
  return body
    .replaceAll("\\", "\\\\")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}
