export interface NetPattern {
  /** A name, an address, `*.` and a name, or `*`. */
  host: string;
  port: number | undefined;
}

export interface Destination {
  host: string;
  port: number;
}

export function parseNetPattern(text: string): NetPattern {
  const [, star = "", name = "", port] = /^(\*\.|\*(?=:|$))?(\[.+\]|[^:]*)(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = star === "*" ? "" : hostName(name);
  if (host === undefined || (port !== undefined && !isPort(Number(port)))) {
    throw new Error("net(…) takes a domain, such as example.com, *.example.com or localhost:5432");
  }
  return { host: star + host, port: port === undefined ? undefined : Number(port) };
}

/** The one spelling of a host: lower case, punycode, dotted addresses, no final dot. */
export function hostName(text: string): string | undefined {
  if (/[/@?#\\\s]|:(?!.*\])/.test(text)) return undefined;
  const host = URL.parse(`http://${text}`)?.hostname.replace(/\.$/, "") ?? "";
  return /^([\w-]+(\.[\w-]+)*|\[[\da-f:]+\])$/.test(host) && host.length <= 253 ? host : undefined;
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
  return port === 80 || port === 443 ? `net(${host})` : `net(${host}:${port})`;
}
