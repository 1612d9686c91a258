// The real command, on a real terminal.
import { stripVTControlCharacters } from "node:util";
import { spawn } from "@lydell/node-pty";
import { expect, onTestFinished } from "vitest";
import { launcher } from "./world.ts";

export function terminal({ root, env }, ...args) {
  const pty = spawn(process.execPath, [launcher, ...args], {
    cwd: root,
    env: { ...env, TERM: "xterm" },
    cols: 200,
  });
  let screen = "";
  let exitCode;
  pty.onData((data) => (screen += stripVTControlCharacters(data)));
  pty.onExit((exit) => (exitCode = exit.exitCode));
  onTestFinished(() => (exitCode === undefined ? pty.kill("SIGKILL") : undefined));
  return {
    type: (keys) => pty.write(keys),
    /** Waits for the text, and forgets what came before it. */
    async sees(text) {
      await expect.poll(() => screen).toContain(text);
      screen = screen.slice(screen.indexOf(text) + text.length);
    },
    exitCode: () => exitCode,
  };
}
