// What every tool's settings come down to: registries, each with the header that the tool would send to it.
import type { Registry } from "../../../wire/access.ts";

export type Entry = Registry & { authorization?: string };
export type Table = Record<string, unknown>;

export interface Found {
  /** One with no name is only a token, and is kept only where something uses its host. */
  entries: Entry[];
  certificates: (string | undefined)[];
}

export const DEFAULT = "default";
/** For a tool that will not ask without a token. The host puts the real one in its place. */
export const PLACEHOLDER = "added-by-interlock";

export function basic(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

/** Takes the user and password out of a URL, and leaves the rest as it was written. */
export function splitLogin(written: string): { url: string; user?: string; password?: string } {
  const [, scheme, login, rest] = /^(\w+:\/\/)([^/]*)@(.*)$/.exec(written) ?? [];
  if (login === undefined) return { url: written };
  const [user = "", ...more] = login.split(":").map(unescaped);
  return { url: `${scheme}${rest}`, user, ...(more.length > 0 && { password: more.join(":") }) };
}

/** A login in the URL counts where no other `authorization` is given. */
export function entryOf(registry: Registry, authorization?: string): Entry {
  const { url, user, password = "" } = splitLogin(registry.url.trim());
  const header = authorization ?? (user === undefined ? undefined : basic(user, password));
  return { ...registry, url, ...(header !== undefined && { authorization: header }) };
}

/** A URL without its scheme and with a last slash, which is how tools match a token to a registry. */
export function placeOf(url: string): string {
  const parsed = URL.parse(url.startsWith("//") ? `none:${url}` : url);
  return parsed ? `//${parsed.host.toLowerCase()}${parsed.pathname.replace(/\/*$/, "/")}` : url;
}

/** Some tools use these only when told that their hosts may be reached in the clear. */
export function overHttp(registries: Registry[]): URL[] {
  return registries.map(({ url }) => new URL(url)).filter(({ protocol }) => protocol === "http:");
}

export function tableOf(value: unknown): Table {
  return typeof value === "object" && value !== null ? { ...value } : {};
}

export function stringOf(value: unknown): string | undefined {
  return (typeof value === "string" && value !== "") || typeof value === "number" ? String(value) : undefined;
}

export function listOf(value: unknown): unknown[] {
  return value === undefined ? [] : [value].flat();
}

/** Later tables win, key by key at every depth. */
export function merged(tables: unknown[]): Table {
  const all = new Map<string, unknown>();
  for (const [key, value] of tables.flatMap((table) => Object.entries(tableOf(table)))) {
    const nested = typeof value === "object" && !Array.isArray(value);
    all.set(key, nested ? merged([all.get(key), value]) : value);
  }
  return Object.fromEntries(all);
}

function unescaped(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}
