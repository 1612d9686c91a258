// Plays git's remote helper for a command in the sandbox (see gitremote-helpers(7)). The only service that it
// connects to is upload-pack, which reads, and the only repository is the one that the owner named.
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { quoted } from "../../base/quoted.ts";
import type { RemotePlace } from "../../policy/remote-url.ts";
import { Failure } from "../../wire/result.ts";
import { type Shell, startAsOwner, type Started } from "./owner.ts";
import { END_OF_INPUT } from "./programs.ts";
import { NO_PUSH } from "./push.ts";

const SERVICE = "git-upload-pack";
const LONGEST_LINE = 200;

export async function serveFetch(
  helper: Socket,
  place: RemotePlace,
  shell: Shell,
  sshCommand = "ssh",
): Promise<void> {
  const verb = place.ssh ? "connect" : "stateless-connect";
  if ((await nextLine(helper)) !== "capabilities") return;
  helper.write(`${verb}\n\n`);
  const order = await nextLine(helper);
  if (!order) return;
  if (order !== `${verb} ${SERVICE}`) throw new Failure("not_authorized", NO_PUSH);

  const { child, failure, stop } = place.ssh ? overSsh(place.ssh, shell, sshCommand) : overHttp(place, shell);
  helper.on("close", stop);
  // Any other answer leaves git's own helper ready for further orders, such as to push.
  const answer = place.ssh ? "" : await nextLine(child.stdout);
  if (answer === "") {
    helper.write("\n");
    pipeline(untilEnd(helper), child.stdin).catch(stop);
    child.stdout.pipe(helper, { end: false });
  } else {
    child.stdin.end();
    child.stdout.resume();
  }
  const cause =
    (await failure) ?? (answer === "" ? undefined : "it does not speak version 2 of git's protocol");
  if (cause && !helper.destroyed)
    throw new Failure("unavailable", `The host could not fetch from ${place.destination.host}: ${cause}`);
}

function overSsh(
  { login, port, path }: NonNullable<RemotePlace["ssh"]>,
  shell: Shell,
  sshCommand: string,
): Started {
  const options = ["BatchMode=yes", "ForwardAgent=no", "ClearAllForwardings=yes", "SendEnv=GIT_PROTOCOL"];
  const args = [...options.flatMap((option) => ["-o", option]), ...(port ? ["-p", port] : []), login];
  return startAsOwner(["/bin/sh", "-c", `${sshCommand} "$@"`, "ssh", ...args, `${SERVICE} ${quoted(path)}`], {
    ...shell,
    GIT_PROTOCOL: "version=2",
  });
}

/** Git's own helper makes the requests, with the owner's credential helpers, proxy and certificates. */
function overHttp({ url }: RemotePlace, shell: Shell): Started {
  const program = `remote-${new URL(url).protocol.slice(0, -1)}`;
  const started = startAsOwner(["git", "-c", "protocol.version=2", program, url, url], {
    ...shell,
    GCM_INTERACTIVE: "never",
  });
  started.child.stdin.write(`stateless-connect ${SERVICE}\n`);
  return started;
}

async function* untilEnd(helper: Socket): AsyncGenerator<Buffer> {
  const chunks: AsyncIterable<Buffer> = helper.iterator({ destroyOnReturn: false });
  for await (const chunk of chunks) {
    const end = chunk.indexOf(END_OF_INPUT);
    yield end < 0 ? chunk : chunk.subarray(0, end);
    if (end >= 0) return;
  }
}

/** One line, and not a byte more. Nothing, if the stream ends first. */
async function nextLine(stream: Readable): Promise<string | undefined> {
  let line = "";
  while (line.length < LONGEST_LINE && !stream.readableEnded && !stream.destroyed) {
    const byte: Buffer | null = stream.read(1);
    if (byte?.toString() === "\n") return line;
    if (byte?.[0] === END_OF_INPUT) break;
    if (byte) line += byte.toString("latin1");
    else await readableOrOver(stream);
  }
  return undefined;
}

async function readableOrOver(stream: Readable): Promise<void> {
  const done = new AbortController();
  const events = ["readable", "end", "close"].map((event) => once(stream, event, { signal: done.signal }));
  await Promise.race(events).finally(() => done.abort());
}
