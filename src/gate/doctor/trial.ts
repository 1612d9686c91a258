// A real sandbox around a scratch project, in which its promises can be tried.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { dirname, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { type Places, SYSTEM_PATH } from "../../base/places.ts";
import { Failure } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";
import { Pipes } from "../sandbox/pipes.ts";
import type { Backend, Layout, Sandbox } from "../sandbox/sandbox.ts";
import { SYSTEM_FOLDERS } from "../sandbox/toolchains.ts";

/** From where a trial's commands start. Each holds the token. */
export const FILES = {
  hidden: "hidden/file",
  protected: "protected/file",
  toolchain: "../../toolchain/file",
  elsewhere: "../../elsewhere/file",
};

interface Outcome {
  code: number;
  /** Standard output and error. */
  said: string;
  /** Whether some process still held the output open, well after the command had ended. */
  lingers: boolean;
}

export interface Trial {
  places: Places;
  sandbox: Sandbox;
  /** What the files hold, and what the proxy answers. */
  token: string;
  path: (name: string) => string;
  /** Throws if the sandbox does not get as far as the command. */
  run: (command: string) => Promise<Outcome>;
}

export interface Trials extends Disposable {
  /** Each has a folder of its own in the project, so that one broken promise does not fail the others. */
  next(): Trial;
}

export async function openTrials(places: Places, backend: Backend): Promise<Trials> {
  using cleanUp = new DisposableStack();
  const folder = realPath(mkdtempSync(join(places.scratch, "doctor-")));
  cleanUp.defer(() => rmSync(folder, { recursive: true, force: true }));
  const made = (name: string): string => {
    mkdirSync(join(folder, name));
    return join(folder, name);
  };
  const [root, token] = [made("root"), randomUUID()];
  const sandbox = await backend.open({
    root,
    home: realPath(places.home),
    privateHome: made("home"),
    privateTmp: made("tmp"),
    support: made("support"),
    pipes: new Pipes(folder),
    onConnection: (socket) => answer(socket, token),
  });
  cleanUp.defer(() => sandbox.close());

  function next(): Trial {
    const cwd = mkdtempSync(`${root}/`);
    const path = (name: string): string => join(cwd, name);
    for (const file of Object.values(FILES).map(path)) {
      mkdirSync(dirname(file), { recursive: true });
      if (!statOf(file)) writeFileSync(file, token);
    }
    const layout: Layout = {
      system: [...SYSTEM_FOLDERS.filter(statOf), dirname(path(FILES.toolchain))],
      mounts: [
        { path: root, folder: true, access: "write" },
        { path: path(FILES.hidden), folder: false, access: "hidden" },
        { path: path(FILES.protected), folder: false, access: "read" },
      ],
      links: [],
      notes: [],
    };
    return { places, sandbox, token, path, run: (command) => run(sandbox, layout, cwd, command) };
  }
  const held = cleanUp.move();
  return { next, [Symbol.dispose]: () => held.dispose() };
}

export function answer(socket: Socket, token: string): void {
  socket.on("error", () => {}).end(`${token}\n`);
  socket.resume();
}

async function run(sandbox: Sandbox, layout: Layout, cwd: string, command: string): Promise<Outcome> {
  const started = await sandbox.start({ command, cwd, env: { PATH: SYSTEM_PATH }, layout, apart: false });
  using cleanUp = new DisposableStack();
  let [said, late] = ["", false];
  const pipes = started.output.map((fd) =>
    cleanUp.adopt(new Socket({ fd, writable: false }), (pipe) => pipe.destroy()),
  );
  const closed = pipes.map(
    (pipe) =>
      new Promise((resolve) =>
        pipe
          .on("data", (chunk) => (said += String(chunk)))
          .on("error", resolve)
          .on("close", resolve),
      ),
  );
  cleanUp.use(
    setTimeout(() => {
      late = true;
      started.kill("SIGKILL");
    }, LIMITS.trialMs),
  );
  const code = await started.ended;
  const lingers = await Promise.race([
    Promise.all(closed).then(() => false),
    new Promise<boolean>((resolve) => cleanUp.use(setTimeout(resolve, LIMITS.lingerMs, true))),
  ]);
  if (late) throw new Failure("timed_out", "a command did not end in time");
  if (code === undefined)
    throw new Failure("unavailable", `no command starts: ${said.trim().replaceAll("\n", " ")}`);
  return { code, said: said.trim(), lingers };
}
