// How an allowed connection gets where it is going.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { LIMITS } from "../../base/limits.ts";
import { atSocket } from "../../base/socket.ts";
import { type Destination, isSocket } from "../../policy/net-pattern.ts";
import type { Project } from "../../policy/schema.ts";
import { Failure } from "../../wire/result.ts";
import { realPath } from "../files/resolve.ts";

/** The outside world. Tests put their own in its place. */
export interface Internet {
  resolve(name: string): Promise<string[]>;
  /** Connects to one of these very addresses. */
  dial(addresses: string[], port: number): Socket;
}

export interface Route extends Destination {
  /** How the command came: by a forwarded port or socket, by CONNECT, or with a plain HTTP request. */
  way: "forward" | "tunnel" | "request";
  /** What the name resolved to when it was judged. */
  addresses: string[];
  local: boolean;
  upstream: URL | undefined;
}

export const realInternet: Internet = {
  resolve: async (name) => (await lookup(name, { all: true })).map(({ address }) => address),
  dial(addresses, port) {
    const found = addresses.map((address) => ({ address, family: isIP(address) }));
    return connect({
      host: "checked",
      port,
      autoSelectFamily: true,
      lookup: (_name, _options, done) => done(null, found),
    });
  },
};

/** The addresses that a host has without asking anybody. */
export function knownAddresses(host: string): string[] | undefined {
  if (isSocket(host)) return [];
  const literal = host.replace(/^\[|\]$/g, "");
  if (isIP(literal)) return [literal];
  return /(^|\.)localhost$/.test(host) ? ["127.0.0.1", "::1"] : undefined;
}

export function upstreamFor(
  proxy: Project["proxy"],
  { host, port }: Destination,
  tunnel: boolean,
): URL | undefined {
  const direct = proxy?.except
    ?.toLowerCase()
    .split(/[\s,]+/)
    .some((entry) => {
      const name = entry.replace(/^\*?\./, "");
      return (
        entry === "*" || [host, `${host}:${port}`].some((own) => own === name || own.endsWith(`.${name}`))
      );
    });
  const address = tunnel ? (proxy?.https ?? proxy?.http) : (proxy?.http ?? proxy?.https);
  return address && !direct ? new URL(address) : undefined;
}

/** A connection to the destination, or to the upstream proxy if there is one. */
async function firstHop(internet: Internet, { host, addresses, port, upstream }: Route): Promise<Socket> {
  const socket = isSocket(host)
    ? dialSocket(host)
    : upstream
      ? dialUpstream(upstream)
      : internet.dial(addresses, port);
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(LIMITS.dialMs) });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** A plain request goes to an upstream proxy as it is. All else needs a tunnel through it. */
export async function connectAlong(internet: Internet, route: Route): Promise<Socket> {
  const socket = await firstHop(internet, route);
  if (!route.upstream || route.way === "request") return socket;
  const path = `${route.host}:${route.port}`;
  const headers = { host: path, ...credentialsOf(route.upstream) };
  const signal = AbortSignal.timeout(LIMITS.dialMs);
  try {
    const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
    const [{ statusCode }, , early] = await once(asking, "connect", { signal });
    if (statusCode !== 200) throw new Error(`the upstream proxy answered ${statusCode}`);
    socket.unshift(early);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export function credentialsOf(upstream: URL | undefined): Record<string, string> {
  if (!upstream?.username) return {};
  const pair = decodeURIComponent(`${upstream.username}:${upstream.password}`);
  return { "proxy-authorization": `Basic ${Buffer.from(pair).toString("base64")}` };
}

/** No link is followed: whoever could move it could choose the service. */
function dialSocket(path: string): Socket {
  if (realPath(path) === path) return atSocket(path, (address) => connect(address));
  throw new Failure(
    "not_authorized",
    `${path} is behind a link. The owner can name it as net(${realPath(path)}).`,
  );
}

function dialUpstream({ protocol, hostname, port }: URL): Socket {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:") return connect({ host, port: Number(port || 80) });
  return connectTls({ host, port: Number(port || 443), servername: isIP(host) ? undefined : host });
}
