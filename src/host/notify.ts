import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { SESSION_BUS } from "../base/places.ts";
import { findProgram } from "../base/programs.ts";
import { maskSecrets } from "../base/secrets.ts";
import type { Gate } from "../gate/gate.ts";
import type { Diagnosis } from "../wire/api.ts";
import { visible } from "../wire/visible.ts";

const NOTIFIER = process.platform === "darwin" ? "osascript" : "notify-send";
/** The host takes nothing from a shell, so it looks where systemd and elogind put the session's bus. */
/** A burst of requests raises one notification. */
const QUIET_MS = 2000;
const APPLESCRIPT = [
  "on run argv",
  "display notification (item 2 of argv) with title (item 1 of argv)",
  "end run",
];

/** A notification is a courtesy. Where there is no desktop it fails, and the request waits all the same. */
export function notifyOfRequests(gate: Gate, program = findProgram(NOTIFIER)): void {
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
    const env = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${SESSION_BUS}` };
    execFile(
      program,
      args,
      { env, timeout: 5000 },
      (error) => error && gate.log.debug({ err: error }, "no notification"),
    );
  });
}

/** A machine with no desktop is sound, so this only informs. */
export function diagnoseNotifications(): Diagnosis {
  const lacking = findProgram(NOTIFIER)
    ? process.platform === "linux" && !existsSync(SESSION_BUS) && SESSION_BUS
    : NOTIFIER;
  const detail = lacking ? `off, for want of ${lacking}; keep interlock watch open` : `through ${NOTIFIER}`;
  return { id: "notifications", ok: true, detail };
}

/** notify-send reads backslash escapes in a body, and the desktop then reads markup. */
function asPlainText(body: string): string {
  return body
    .replaceAll("\\", "\\\\")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}
