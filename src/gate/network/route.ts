// How an allowed connection gets where it is going.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { LIMITS } from "../../base/limits.ts";
import type { Destination } from "../../policy/net-pattern.ts";
import type { Project } from "../../policy/schema.ts";

/** The outside world. Tests put their own in its place. */
export interface Internet {
  resolve(name: string): Promise<string[]>;
  /** Connects to one of these very addresses. */
  dial(addresses: string[], port: number): Socket;
}

export interface Route extends Destination {
  /** What the name resolved to when it was judged. */
  addresses: string[];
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
export async function firstHop(internet: Internet, { addresses, port, upstream }: Route): Promise<Socket> {
  const socket = upstream ? dialUpstream(upstream) : internet.dial(addresses, port);
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(LIMITS.dialMs) });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export async function tunnelTo(internet: Internet, route: Route): Promise<Socket> {
  const socket = await firstHop(internet, route);
  if (!route.upstream) return socket;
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

function dialUpstream({ protocol, hostname, port }: URL): Socket {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:") return connect({ host, port: Number(port || 80) });
  return connectTls({ host, port: Number(port || 443), servername: isIP(host) ? undefined : host });
}
