// Both ends of the network measurement: `serve PORT`, or a route and the server's port.
// It imports only from Node, because a copy of it runs in the sandbox.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request, type RequestOptions } from "node:http";
import { Readable } from "node:stream";

export type Route = "port" | "tunnel" | "http";

export interface Figures {
  /** Megabytes a second. */
  down: number;
  up: number;
  /** Milliseconds, for each small request on a connection that is kept open. */
  trips: number[];
}

const MEGABYTE = Buffer.alloc(1_000_000, "interlock");
const MEGABYTES = 300;
const WARM_UP_TRIPS = 500;
const TRIPS = 500;

const [role, port] = [process.argv[2], Number(process.argv[3])];
if (role === "serve") serve();
else console.log(JSON.stringify(await measure(await optionsFor(role))));

/** Answers `/N` with N megabytes, and a header that says how many bytes came. */
function serve(): void {
  createServer((incoming, response) => {
    void sizeOf(incoming).then((received) => {
      const count = Number(incoming.url?.slice(1));
      response.writeHead(200, { received, "content-length": count * MEGABYTE.length });
      return megabytes(count).pipe(response);
    });
  }).listen(port, "127.0.0.1", () => console.log("listening"));
}

async function optionsFor(route: string | undefined): Promise<RequestOptions> {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  if (route === "port") return { agent, host: "127.0.0.1", port, path: "/" };
  const proxy = new URL(process.env["HTTP_PROXY"] ?? "");
  const credential = btoa(decodeURIComponent(`${proxy.username}:${proxy.password}`));
  const headers = { "proxy-authorization": `Basic ${credential}` };
  const viaProxy = { host: proxy.hostname, port: proxy.port, headers };
  if (route === "http") return { ...viaProxy, agent, path: `http://localhost:${port}/` };
  const asking = request({ ...viaProxy, agent: false, method: "CONNECT", path: `localhost:${port}` });
  const [{ statusCode }, socket] = await once(asking.end(), "connect");
  assert.equal(statusCode, 200);
  agent.createConnection = () => socket.setNoDelay(true);
  return { agent, path: "/" };
}

async function measure(options: RequestOptions): Promise<Figures> {
  async function exchange(up: number, down: number): Promise<number> {
    const start = performance.now();
    const outgoing = request({ ...options, method: up > 0 ? "POST" : "GET", path: `${options.path}${down}` });
    if (up > 0) megabytes(up).pipe(outgoing);
    else outgoing.end();
    const [answer] = await once(outgoing, "response");
    assert.equal(answer.statusCode, 200);
    assert.equal(await sizeOf(answer), down * MEGABYTE.length);
    assert.equal(Number(answer.headers.received), up * MEGABYTE.length);
    return performance.now() - start;
  }
  const trips: number[] = [];
  while (trips.length < WARM_UP_TRIPS + TRIPS) trips.push(await exchange(0, 0));
  return {
    down: (1000 * MEGABYTES) / (await exchange(0, MEGABYTES)),
    up: (1000 * MEGABYTES) / (await exchange(MEGABYTES, 0)),
    trips: trips.slice(WARM_UP_TRIPS).map((ms) => Number(ms.toFixed(3))),
  };
}

function megabytes(count: number): Readable {
  return Readable.from(Array.from({ length: count }, () => MEGABYTE));
}

async function sizeOf(message: IncomingMessage): Promise<number> {
  let size = 0;
  await once(
    message.on("data", (chunk: Buffer) => (size += chunk.length)),
    "end",
  );
  return size;
}
