// Real git servers on loopback, which know the owner by a key or a password.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { bubblewrapProgram } from "../../bin/runtime.js";
import { findProgram } from "../../scripts/programs.js";
import { companyCertificates } from "./certificates.ts";
import { freePort, startServer } from "./real-project/server.ts";

export const PASSWORD = "the-owners-git-password";

/** Each takes the owner's machine and a bare repository, sets the owner up to reach it, and gives its URL. */
export async function overSsh({ base, home, sh }, repository) {
  const port = await freePort();
  sh(`mkdir -p ~/.ssh; for key in ~/.ssh/login ${base}/host; do ssh-keygen -q -t ed25519 -N '' -f $key; done
      echo "[127.0.0.1]:${port} $(cat ${base}/host.pub)" > ~/.ssh/known_hosts
      git config --global core.sshCommand 'ssh -F none -i ${home}/.ssh/login -o UserKnownHostsFile=${home}/.ssh/known_hosts'`);
  const settings = [
    `ListenAddress=127.0.0.1:${port}`,
    `HostKey=${base}/host`,
    `AuthorizedKeysFile=${home}/.ssh/login.pub`,
    "StrictModes=no",
    "PidFile=none",
    "AcceptEnv=GIT_PROTOCOL",
  ];
  // sshd wants accounts and folders of the machine's if it is root, so it gets a user of its own.
  fs.writeFileSync(`${base}/passwd`, `git:x:1234:1234::${home}:/bin/sh\n`);
  const asGit = `--unshare-user --uid 1234 --gid 1234 --die-with-parent --dev-bind / / --ro-bind ${base}/passwd /etc/passwd`;
  const cleanUp = new DisposableStack();
  onTestFinished(() => cleanUp.dispose());
  const args = ["-D", "-e", "-f", "/dev/null", ...settings.flatMap((each) => ["-o", each])];
  await startServer(
    cleanUp,
    [bubblewrapProgram() ?? "bwrap", ...asGit.split(" "), findProgram("sshd"), ...args],
    {
      log: `${base}/sshd.log`,
      ready: "listening",
      env: {},
    },
  );
  return `ssh://git@127.0.0.1:${port}${repository}`;
}

export async function overHttps({ env, home, sh }, repository) {
  const { authority, ...identity } = companyCertificates("localhost");
  async function answer(request, response) {
    if (request.headers.authorization !== `Basic ${btoa(`owner:${PASSWORD}`)}`)
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    const [PATH_INFO, QUERY_STRING] = (request.url ?? "").split("?");
    const cgi = {
      PATH_INFO,
      QUERY_STRING,
      REQUEST_METHOD: request.method,
      REMOTE_USER: "owner",
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: String(request.headers["git-protocol"]),
    };
    const backend = spawn("git", ["http-backend"], {
      env: { ...env, ...cgi, GIT_PROJECT_ROOT: "/", GIT_HTTP_EXPORT_ALL: "1" },
    });
    request.pipe(backend.stdin.on("error", () => {}));
    const output = await buffer(backend.stdout);
    const end = output.indexOf("\r\n\r\n");
    const headers = output
      .toString("latin1", 0, end)
      .split("\r\n")
      .flatMap((line) => line.split(": "));
    return void response.writeHead(200, headers).end(output.subarray(end + 4));
  }
  const server = createServer(identity, (request, response) => void answer(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port }: any = server.address();
  fs.writeFileSync(`${home}/.git-credentials`, `https://owner:${PASSWORD}@localhost%3a${port}\n`);
  sh(`git config --global credential.helper store; git config --global http.sslCAInfo ${authority}`);
  return `https://localhost:${port}${repository}`;
}
