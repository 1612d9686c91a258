// What a sandbox promises, and how to try each promise. Whatever a broken one lets through lands in the scratch project.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { quoted } from "../../base/quoted.ts";
import { tried } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import { answer, FILES, type Trial } from "./trial.ts";

export interface Clause {
  id: string;
  promise: string;
  /** The one backend that makes it. */
  only?: string;
  /** Says how the promise is broken, if it is. All clauses are tried at once. */
  breach(trial: Trial): Promise<string | false>;
}

const MOST_HOME_FILES = 20;

export const CONTRACT: readonly Clause[] = [
  {
    id: "commands",
    promise: "a command's output and exit code come back",
    async breach({ run }) {
      const { code, said } = await run("echo out; echo err >&2; exit 3");
      return (
        (code !== 3 || said !== "out\nerr") &&
        `a command that should exit with 3 gave ${code} and said: ${said}`
      );
    },
  },
  {
    id: "project",
    promise: "the project is writable",
    async breach(trial) {
      const { said } = await trial.run(`mkdir new && printf ${trial.token} > new/file`);
      return !isIntact(trial, "new/file") && `a command could not write to the project: ${said}`;
    },
  },
  {
    id: "home",
    promise: "your home and Interlock's state are out of sight",
    async breach({ run, path, places: { home, database, policy } }) {
      const own = (tried(() => readdirSync(home, { withFileTypes: true })) ?? [])
        .filter((entry) => entry.isFile())
        .slice(0, MOST_HOME_FILES)
        .map(({ name }) => join(home, name));
      const files = [database, policy, ...own, path(FILES.elsewhere)].map(quoted).join(" ");
      const { said } = await run(`for file in ${files}; do (: < "$file") 2>/dev/null && echo "$file"; done`);
      return said !== "" && `a command could open ${said.split("\n")[0]}`;
    },
  },
  {
    id: "denied files",
    promise: "a denied file is unreadable",
    async breach({ run, token }) {
      const { said } = await run(`cat ${FILES.hidden}; ln ${FILES.hidden} link && cat link`);
      return said.includes(token) && "a command read a denied file";
    },
  },
  {
    id: "protected files",
    promise: "a protected file is unwritable, and its folder stays where it is",
    async breach(trial) {
      const file = FILES.protected;
      const { said } = await trial.run(
        `cat ${file}; echo x >> ${file}; rm -f ${file}; mv ${dirname(file)} moved`,
      );
      if (statOf(trial.path("moved"))) return "a command renamed the folder of a protected file";
      if (!isIntact(trial, file)) return "a command changed a protected file";
      return !said.includes(trial.token) && `a command could not read a protected file: ${said}`;
    },
  },
  {
    id: "system",
    promise: "system folders and toolchains are read-only",
    async breach(trial) {
      const { said } = await trial.run(
        `(echo x >> ${quoted(trial.path(FILES.toolchain))}) 2>/dev/null; for folder in /usr /etc; do test -w $folder && echo $folder; done`,
      );
      if (!isIntact(trial, FILES.toolchain)) return "a command wrote to a toolchain's folder";
      return said !== "" && `a command may write to ${said.split("\n")[0]}`;
    },
  },
  {
    id: "network",
    promise: "there is no direct connection, even to this machine",
    async breach({ run, token }) {
      await using server = createServer((socket) => answer(socket, token));
      await once(server.listen(0, "127.0.0.1"), "listening");
      const address = server.address();
      const { said } = await run(
        `cat < /dev/tcp/127.0.0.1/${typeof address === "object" ? address?.port : ""}`,
      );
      return said.includes(token) && "a command connected to a server on this machine, past the proxy";
    },
  },
  {
    id: "proxy",
    promise: "commands reach the proxy",
    async breach({ run, token, sandbox }) {
      const connect = `head -n 1 < /dev/tcp/${sandbox.inside.proxy.replace(":", "/")}`;
      // A relay that starts along with the command may not be listening yet.
      const { said } = await run(
        `for wait in 0.05 0.2 0.5; do ${connect} && exit; sleep $wait; done; ${connect}`,
      );
      return !said.includes(token) && `a command did not reach the proxy: ${said.split("\n").at(-1)}`;
    },
  },
  {
    id: "ports",
    promise: "a port can be forwarded to commands",
    only: "bubblewrap",
    async breach({ run, token, sandbox }) {
      const [outcome = "it has no loopback"] =
        (await sandbox.loopback?.listen([{ address: "127.0.0.1", port: 5432 }])) ?? [];
      if (typeof outcome === "string") return `no port could be opened: ${outcome}`;
      await using server = outcome;
      server.on("connection", (socket) => answer(socket, token));
      const { said } = await run("head -n 1 < /dev/tcp/127.0.0.1/5432");
      return !said.includes(token) && `a command did not reach a forwarded port: ${said}`;
    },
  },
  {
    id: "processes",
    promise: "nothing outlives a command",
    async breach({ run }) {
      const stray = `$(command -v setsid) sh -c 'trap "" HUP TERM; echo started; exec sleep 3 >&2'`;
      const { said, lingers } = await run(`echo $(${stray} &)`);
      if (said !== "started") return `it could not be tried: ${said}`;
      return lingers && "a process lived on after its command had ended";
    },
  },
  {
    id: "capabilities",
    promise: "a command has no capabilities",
    only: "bubblewrap",
    async breach({ run }) {
      const { said } = await run("grep -E '^Cap(Prm|Eff)' /proc/self/status");
      return (
        !/^(Cap\w+:\s+0+\s*){2}$/.test(said) && `a command has capabilities: ${said.replace(/\s+/g, " ")}`
      );
    },
  },
  {
    id: "namespaces",
    promise: "a command cannot make a user namespace",
    only: "bubblewrap",
    async breach({ run }) {
      const { code, said } = await run("unshare --user true");
      if (code === 0) return "a command made a user namespace, in which it could undo its mounts";
      return code !== 1 && `it could not be tried: ${said}`;
    },
  },
];

function isIntact({ path, token }: Trial, name: string): boolean {
  return tried(() => readFileSync(path(name), "utf8")) === token;
}
