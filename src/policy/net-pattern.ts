import { normalize } from "node:path";

export interface NetPattern {
  /** A name, an address, `*.` and a name, `*`, or the path of a Unix socket. */
  host: string;
  port: number | undefined;
}

/** A Unix socket has its path for a host, and port 0. */
export interface Destination {
  host: string;
  port: number;
}

export function parseNetPattern(text: string): NetPattern {
  const socket = /^(?:unix:(?:\/\/(?=\/))?)?(~?\/.*)/.exec(text)?.[1];
  if (socket !== undefined) return { host: socketPath(socket), port: 0 };
  const [, star = "", name = "", port] = /^(\*\.|\*(?=:|$))?(\[.+\]|[^:]*)(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = star === "*" ? "" : hostName(name);
  if (host === undefined || (port !== undefined && !isPort(Number(port)))) {
    throw new Error(
      "net(…) takes a domain, such as example.com, *.example.com or localhost:5432, or a socket's path",
    );
  }
  return { host: star + host, port: port === undefined ? undefined : Number(port) };
}

function socketPath(path: string): string {
  if (/[*\p{Cc}]|\/$/u.test(path) || normalize(path) !== path)
    throw new Error("name one socket by its whole path, with no * or ..");
  // The first is a link to the second, and programs use both.
  return path.replace(/^\/var\/run\//, "/run/");
}

export function isSocket(host: string): boolean {
  return /^[/~]/.test(host);
}

/** Whether it is one of the names that all lead to this machine's usual loopback. */
export function isLoopbackName(host: string): boolean {
  return /^((?!\*)(.+\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|\[::ffff:7f00:1\])$/.test(host);
}

export function addressOf({ host, port }: Destination): string {
  return isSocket(host) ? host : `${host}:${port}`;
}

/** The one spelling of a host: lower case, punycode, dotted addresses, no final dot. */
export function hostName(text: string): string | undefined {
  if (/[/@?#\\\s]|:(?!.*\])/.test(text)) return undefined;
  const host = URL.parse(`http://${text}`)?.hostname.replace(/\.$/, "") ?? "";
  return /^([\w-]+(\.[\w-]+)*|\[[\da-f:]+\])$/.test(host) && host.length <= 253 ? host : undefined;
}

/** Where an http or https URL leads. */
export function destinationIn(text: string): Destination | undefined {
  const url = URL.parse(text);
  const host = url ? hostName(url.hostname) : undefined;
  return url && host !== undefined
    ? { host, port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) }
    : undefined;
}

export function isPort(port: number): boolean {
  return Number.isInteger(port) && port >= 1 && port <= 65_535;
}

export function matchesDestination(pattern: NetPattern, { host, port }: Destination): boolean {
  if (pattern.port !== undefined && pattern.port !== port) return false;
  return pattern.host.startsWith("*") ? host.endsWith(pattern.host.slice(1)) : host === pattern.host;
}

/** The narrowest pattern worth saving. The web's two ports count as one. */
export function patternFor({ host, port }: Destination): string {
  return `net(${port === 80 || port === 443 ? host : addressOf({ host, port })})`;
}
