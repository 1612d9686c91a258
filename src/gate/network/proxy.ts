import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { splice } from "../../base/splice.ts";
import { type Destination, destinationIn, isPort } from "../../policy/net-pattern.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import { passOn } from "./http.ts";
import type { Visitor } from "./visitor.ts";

/** The name under which a command reaches the host itself. No real host can have it. */
export const BROKER = "interlock.invalid";
const CHALLENGE = 'Basic realm="Interlock"';

/** The only way out of a sandbox: an HTTP proxy, and the far end of each forwarded port. It listens on nothing itself. */
export class Proxy {
  readonly #visitors = new Map<string, Visitor>();
  /** Connections that were made to a registry, and that end here so that its token can be added. */
  readonly #fronted = new WeakMap<Socket, { visitor: Visitor; origin: string }>();
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });

  constructor() {
    this.#server.on("request", (incoming, response) => {
      this.#request(incoming, response).catch((error: unknown) => {
        if (response.headersSent) return void response.destroy();
        response.writeHead(statusOf(error), { "proxy-authenticate": CHALLENGE, connection: "close" });
        response.end(textOf(error));
      });
    });
    this.#server.on("connect", (incoming, socket, early) => {
      socket.on("error", () => {}).unshift(early);
      this.#tunnel(incoming).catch((error: unknown) => {
        const [status, text] = [statusOf(error), textOf(error)];
        const headers = `proxy-authenticate: ${CHALLENGE}\r\nconnection: close\r\ncontent-length: ${Buffer.byteLength(text)}`;
        socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${text}`);
      });
    });
  }

  accept(socket: Socket): void {
    socket.allowHalfOpen = true;
    this.#server.emit("connection", socket.setNoDelay(true));
    socket.resume();
  }

  /** Returns `user:password`, which lasts until `over` fires. */
  admit(visitor: Visitor, over: AbortSignal): string {
    const credential = `interlock:${randomBytes(16).toString("hex")}`;
    const header = `Basic ${Buffer.from(credential).toString("base64")}`;
    this.#visitors.set(header, visitor);
    over.addEventListener("abort", () => this.#visitors.delete(header));
    return credential;
  }

  /** Takes a connection that was made to a forwarded port or socket. */
  relay(socket: Socket, visitor: Visitor, destination: Destination): Promise<void> {
    socket.allowHalfOpen = true;
    return this.#join(socket, visitor, destination, "forward", () => {});
  }

  async #tunnel(incoming: IncomingMessage): Promise<void> {
    const { socket, url = "", headers } = incoming;
    const visitor = this.#visitorOf(incoming);
    const destination = destinationOf(/^[^/@?#]+:\d+$/.test(url) ? `http://${url}` : "");
    const agree = (): void => void socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    if (destination.host !== BROKER) return this.#join(socket, visitor, destination, "tunnel", agree);
    const serve = await visitor.broker.fetch(String(headers["x-remote"]));
    agree();
    return serve(socket);
  }

  async #join(
    socket: Socket,
    visitor: Visitor,
    destination: Destination,
    way: "forward" | "tunnel",
    agree: () => void,
  ): Promise<void> {
    const front = visitor.frontAt(destination);
    const route = await visitor.route(destination, way);
    if (!front) {
      const far = await visitor.dial(route);
      agree();
      return socket.destroyed ? void far.destroy() : splice(socket, far);
    }
    const secureContext = await front.identity();
    agree();
    const near = secureContext ? new TLSSocket(socket, { isServer: true, secureContext }) : socket;
    this.#fronted.set(near, { visitor, origin: front.origin });
    return this.accept(near);
  }

  async #request(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: target = "", socket } = incoming;
    const fronted = this.#fronted.get(socket);
    const visitor = fronted?.visitor ?? this.#visitorOf(incoming);
    const url = URL.parse(fronted && target.startsWith("/") ? fronted.origin + target : target);
    if (!url || (fronted ? url.origin !== fronted.origin : url.protocol !== "http:"))
      throw new Failure("invalid_input", "Send an http:// URL, or CONNECT.");
    if (url.hostname === BROKER) return void response.end(await visitor.broker.sign(incoming));
    return passOn(visitor, destinationOf(url.href), url, incoming, response);
  }

  #visitorOf({ headers, socket }: IncomingMessage): Visitor {
    const visitor = this.#visitors.get(headers["proxy-authorization"] ?? "");
    if (!visitor) throw new Failure("expired", "Use the credential in HTTP_PROXY.");
    visitor.hold(socket);
    return visitor;
  }
}

function destinationOf(url: string): Destination {
  const destination = destinationIn(url);
  if (destination && isPort(destination.port)) return destination;
  throw new Failure("invalid_input", "That is no host and port.");
}

function statusOf(error: unknown): number {
  if (!(error instanceof Failure)) return 502;
  return error.code === "expired" ? 407 : error.code === "invalid_input" ? 400 : 403;
}

function textOf(error: unknown): string {
  return `Interlock: ${messageOf(error)}\n`;
}
