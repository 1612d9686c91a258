// Passes on one HTTP request that the host can read: one without TLS, or one to a registry.
import { Agent, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Destination } from "../../policy/net-pattern.ts";
import { credentialsOf, type Route } from "./route.ts";
import type { Visitor } from "./visitor.ts";

/** The way on from one of a command's connections to one server. Like a tunnel, it is judged once. */
interface Line {
  visitor: Visitor;
  origin: string;
  route: Route;
  agent: Agent;
}

const HOP_BY_HOP = /^(proxy-.*|connection|keep-alive|te|trailer|upgrade)$/;
const lines = new WeakMap<Socket, Line>();

export async function passOn(
  visitor: Visitor,
  destination: Destination,
  url: URL,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { route, agent } = await lineTo(visitor, destination, url, incoming.socket);
  const authorization = await visitor.frontAt(destination)?.authorization(incoming.method ?? "", url);
  const upstream = route.way === "request" ? route.upstream : undefined;
  const outgoing = request({
    agent,
    method: incoming.method,
    path: (upstream ? url.origin : "") + url.pathname + url.search,
    // The Host header is the name that was judged, whatever the command sent.
    headers: {
      ...(authorization ? { ...forDownload(incoming), authorization } : endToEnd(incoming)),
      host: url.host,
      ...credentialsOf(upstream),
    },
  });
  response.on("close", () => response.writableFinished || outgoing.destroy());
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    outgoing.on("response", resolve).on("error", (error) => {
      // The server had closed it. The command's client knows what to do when its own is closed.
      if (outgoing.reusedSocket) response.destroy();
      reject(error);
    });
    if (authorization) outgoing.end();
    else incoming.pipe(outgoing);
  });
  const { statusCode: status = 502 } = answer.on("error", () => response.destroy());
  const { "transfer-encoding": _reframed, ...headers } = endToEnd(answer);
  if (!authorization) return void answer.pipe(response.writeHead(status, headers));

  // A cookie would be as good as the token, and an error page may quote it.
  const { "set-cookie": _session, authorization: _echo, ...harmless } = headers;
  if (status < 400) return void answer.pipe(response.writeHead(status, harmless));
  if (status === 401 || status === 403)
    visitor.note(
      `${url.host} refused the owner's token (${status}). If it has expired, the owner can run interlock project add again, or interlock registry rm.`,
    );
  answer.resume();
  const wait = headers["retry-after"];
  return void response.writeHead(status, wait ? { "retry-after": wait } : {}).end(STATUS_CODES[status]);
}

async function lineTo(visitor: Visitor, destination: Destination, url: URL, near: Socket): Promise<Line> {
  const known = lines.get(near);
  if (known?.origin === url.origin && known.visitor === visitor) return known;
  const secure = url.protocol === "https:";
  const route = await visitor.route(destination, secure ? "tunnel" : "request");
  const agent = new Agent({ keepAlive: true });
  agent.createConnection = (_options, done) => {
    visitor.dial(route, secure).then(
      (far) => done?.(null, far.setNoDelay(true)),
      (error: Error) => done?.(error, near),
    );
    return undefined;
  };
  if (!known) near.on("close", () => lines.get(near)?.agent.destroy());
  known?.agent.destroy();
  const line = { visitor, origin: url.origin, route, agent };
  lines.set(near, line);
  return line;
}

function endToEnd({ headers }: IncomingMessage): IncomingMessage["headers"] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** Other headers can make a server take a GET for another method, or for another path. */
function forDownload({ headers }: IncomingMessage): IncomingMessage["headers"] {
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => /^(accept(-encoding)?|if-.*|range|user-agent)$/.test(name)),
  );
}
