import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { splice } from "../../base/splice.ts";
import { type Destination, hostName, isPort } from "../../policy/net-pattern.ts";
import { errnoOf, Failure, messageOf } from "../../wire/result.ts";
import { credentialsOf, firstHop, type Internet, type Route, tunnelTo } from "./route.ts";

/** The command behind a credential. */
export interface Visitor {
  /** Holds the connection for as long as the owner takes. A refusal is a `Failure`. */
  route(destination: Destination, tunnel: boolean): Promise<Route>;
  note(text: string): void;
}

interface Admitted extends Visitor {
  sockets: Set<Socket>;
}

const HOP_BY_HOP = /^(proxy-.*|connection|keep-alive|te|trailer|upgrade)$/;
const CHALLENGE = { "proxy-authenticate": 'Basic realm="Interlock"' };

/** The HTTP proxy that is the only way out of a sandbox. It listens on nothing itself. */
export class Proxy {
  readonly #internet: Internet;
  readonly #visitors = new Map<string, Admitted>();
  readonly #server = createServer({ requestTimeout: 0 });

  constructor(internet: Internet) {
    this.#internet = internet;
    this.#server.on("request", (incoming, response) => {
      this.#forward(incoming, response).catch((error: unknown) => {
        if (response.headersSent) response.destroy();
        else response.writeHead(statusOf(error), CHALLENGE).end(`Interlock: ${messageOf(error)}\n`);
      });
    });
    this.#server.on("connect", (incoming, socket, early) => {
      socket.on("error", () => {});
      this.#tunnel(incoming, early).catch((error: unknown) => {
        const status = statusOf(error);
        const headers = `proxy-authenticate: ${CHALLENGE["proxy-authenticate"]}\r\nconnection: close\r\ncontent-length: 0`;
        socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n`);
      });
    });
  }

  accept(socket: Socket): void {
    socket.allowHalfOpen = true;
    this.#server.emit("connection", socket);
  }

  /** Returns `user:password`. The credential and its connections last until `over` fires. */
  admit(visitor: Visitor, over: AbortSignal): string {
    const credential = `interlock:${randomBytes(16).toString("hex")}`;
    const header = `Basic ${Buffer.from(credential).toString("base64")}`;
    const sockets = new Set<Socket>();
    this.#visitors.set(header, { ...visitor, sockets });
    over.addEventListener("abort", () => {
      this.#visitors.delete(header);
      for (const socket of sockets) socket.destroy();
    });
    return credential;
  }

  async #tunnel(incoming: IncomingMessage, early: Buffer): Promise<void> {
    const [, host = "", port] = /^(.*):(\d+)$/.exec(incoming.url ?? "") ?? [];
    const { socket } = await this.#reach(incoming, host, Number(port), true);
    incoming.socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    socket.write(early);
    splice(incoming.socket, socket);
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(incoming.url ?? "");
    if (url?.protocol !== "http:") throw new Failure("invalid_input", "Send an http:// URL, or CONNECT.");
    const { socket, route } = await this.#reach(incoming, url.hostname, Number(url.port || 80), false);
    const outgoing = request({
      method: incoming.method,
      path: (route.upstream ? url.origin : "") + url.pathname + url.search,
      // The Host header is the name that was judged, whatever the command sent.
      headers: { ...endToEnd(incoming), host: url.host, ...credentialsOf(route.upstream) },
      createConnection: () => socket,
    });
    response.on("close", () => socket.destroy());
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      incoming.pipe(outgoing.on("response", resolve).on("error", reject));
    });
    const { "transfer-encoding": _reframed, ...headers } = endToEnd(answer);
    await pipeline(answer, response.writeHead(answer.statusCode ?? 502, headers));
  }

  async #reach(
    incoming: IncomingMessage,
    name: string,
    port: number,
    tunnel: boolean,
  ): Promise<{ socket: Socket; route: Route }> {
    const visitor = this.#visitors.get(incoming.headers["proxy-authorization"] ?? "");
    if (!visitor) throw new Failure("expired", "Use the credential in HTTP_PROXY.");
    const host = hostName(name);
    if (host === undefined || !isPort(port)) throw new Failure("invalid_input", "That is no host and port.");
    hold(visitor, incoming.socket);
    try {
      const route = await visitor.route({ host, port }, tunnel);
      const socket = await (tunnel ? tunnelTo : firstHop)(this.#internet, route);
      hold(visitor, socket);
      if (incoming.socket.destroyed) socket.destroy();
      return { socket, route };
    } catch (error) {
      const unreachable = `${host}:${port} is allowed, but could not be reached: ${errnoOf(error) ?? messageOf(error)}.`;
      visitor.note(error instanceof Failure ? error.message : unreachable);
      throw error;
    }
  }
}

function hold({ sockets }: Admitted, socket: Socket): void {
  if (sockets.has(socket)) return;
  sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
}

function endToEnd({ headers }: IncomingMessage): IncomingMessage["headers"] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function statusOf(error: unknown): number {
  if (!(error instanceof Failure)) return 502;
  return error.code === "expired" ? 407 : error.code === "invalid_input" ? 400 : 403;
}
