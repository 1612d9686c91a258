import { join } from "node:path";
import type { Registry } from "../../../wire/access.ts";
import { statOf } from "../../files/resolve.ts";
import {
  DEFAULT,
  type Entry,
  entryOf,
  type Found,
  merged,
  overHttp,
  splitLogin,
  stringOf,
  type Table,
} from "./entries.ts";
import { netrcEntries } from "./netrc.ts";
import type { Reader } from "./reader.ts";

export function readPip(reader: Reader, netrc: Map<string, string>): Found {
  const sections = merged(filesOf(reader).map((path) => sectionsOf(reader, path)));
  const variables = reader.variables(/^PIP_/).map(([name, value]) => [keyOf(name), value]);
  const settings = merged([sections["global"], sections["install"], Object.fromEntries(variables)]);
  const words = (key: string): string[] => stringOf(settings[key])?.match(/\S+/g) ?? [];
  const index = (name: string, written: string): Entry => {
    const { url, password } = splitLogin(written);
    const login = password === undefined ? netrc.get(URL.parse(url)?.hostname ?? "") : undefined;
    return entryOf({ tool: "pip", url: written, name }, login);
  };

  if (settings["client-cert"]) reader.note("pip's client certificate is not carried over.");
  if (words("keyring-provider").some((provider) => provider !== "disabled"))
    reader.note("pip gets passwords from a keyring, which is not asked.");
  return {
    entries: [
      ...words("index-url").map((url) => index(DEFAULT, url)),
      ...words("extra-index-url").map((url, at) => index(`extra-${at + 1}`, url)),
      ...netrcEntries("pip", netrc),
    ],
    certificates: [stringOf(settings["cert"])],
  };
}

export function pipFiles(registries: Registry[]): Record<string, string> {
  const settings = {
    "index-url": registries
      .filter(({ name }) => name === DEFAULT)
      .map(({ url }) => url)
      .slice(0, 1),
    "extra-index-url": registries.filter(({ name }) => name && name !== DEFAULT).map(({ url }) => url),
    "trusted-host": overHttp(registries).map(({ host }) => host),
  };
  const lines = Object.entries(settings)
    .map(([key, words]) => (words.length > 0 ? `${key} = ${words.join(" ")}\n` : ""))
    .join("");
  return lines ? { ".config/pip/pip.conf": `[global]\n${lines}` } : {};
}

/** The weakest first. */
function filesOf(reader: Reader): string[] {
  const named = reader.variable("PIP_CONFIG_FILE");
  if (named === "/dev/null") return [];
  const onMac = process.platform === "darwin";
  const library = "Library/Application Support";
  const system = onMac ? [`/${library}`] : reader.systemConfigFolders();
  const user = onMac && statOf(reader.path(`${library}/pip`)) ? reader.path(library) : reader.configHome();
  return [
    ...system.map((folder) => join(folder, "pip/pip.conf")),
    ...(onMac ? [] : ["/etc/pip.conf"]),
    ...(named && statOf(reader.path(named))
      ? [reader.path(named)]
      : [reader.path(".pip/pip.conf"), join(user, "pip/pip.conf")]),
  ];
}

/** Python's dialect of INI: a colon may stand for "=", deeper lines go on with a value, and no comment follows one. */
function sectionsOf(reader: Reader, path: string): Table {
  const sections = new Map<string, Record<string, string>>();
  let section: Record<string, string> | undefined;
  let last: { key: string; depth: number } | undefined;
  for (const [at, line] of (reader.text(path) ?? "").split(/\r\n?|\n/).entries()) {
    const [text, depth] = [line.trim(), line.search(/\S/)];
    if (/^(?:[#;]|$)/.test(text)) continue;
    const header = /^\[(.+)\]/.exec(text)?.[1];
    const [, key, value = ""] = /^(.+?)\s*[=:]\s*(.*)$/.exec(text) ?? [];
    if (section && last && depth > last.depth) section[last.key] += `\n${text}`;
    else if (header) {
      sections.set(header, (section = sections.get(header) ?? {}));
      last = undefined;
    } else if (section && key) {
      last = { key: keyOf(key), depth };
      section[last.key] = value;
    } else return reader.broken(path, at + 1);
  }
  return Object.fromEntries(sections);
}

function keyOf(written: string): string {
  return written.toLowerCase().replaceAll("_", "-").replace(/^--/, "");
}
