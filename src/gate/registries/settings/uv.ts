import { join } from "node:path";
import type { Registry } from "../../../wire/access.ts";
import { statOf } from "../../files/resolve.ts";
import {
  basic,
  DEFAULT,
  type Entry,
  entryOf,
  type Found,
  listOf,
  placeOf,
  splitLogin,
  stringOf,
  type Table,
  tableOf,
} from "./entries.ts";
import { netrcEntries } from "./netrc.ts";
import type { Reader } from "./reader.ts";

interface Index {
  url: string;
  name: string | undefined;
  isDefault: boolean;
  explicit: boolean;
}

/** The `[pip]` table is for `uv pip` alone, so it does not count in a project that uv locks. */
export function readUv(reader: Reader, netrc: Map<string, string>, locked: boolean): Found {
  const files = filesOf(reader).map((path) => reader.toml(path));
  const tables = files.flatMap((file) => (locked ? [file] : [tableOf(file["pip"]), file]));
  const all = [...fromVariables(reader), ...tables.flatMap(fromTable)];
  const indexes = all.filter(({ name }, at) => !name || all.findIndex((each) => each.name === name) === at);
  const main = indexes.find(({ isDefault }) => isDefault);
  const stored = storedLogins(reader);

  const entries = indexes.flatMap((index, at) => {
    const { url, user, password } = splitLogin(index.url);
    const [givenUser, givenPassword] = ["USERNAME", "PASSWORD"].map(
      (part) => index.name && reader.variable(`UV_INDEX_${variableOf(index.name)}_${part}`),
    );
    const kept =
      netrc.get(URL.parse(url)?.hostname ?? "") ??
      stored.find((login) => placeOf(url).startsWith(placeOf(login.url)))?.authorization;
    const given = givenUser || givenPassword ? basic(givenUser ?? "", givenPassword ?? "") : undefined;
    const header = given ?? (user === undefined || password === undefined ? kept : undefined);
    const names = index.isDefault
      ? [index.name, index === main ? DEFAULT : undefined]
      : [index.name ?? `extra-${at + 1}`];
    const registry = { tool: "uv", url: index.url, ...(index.explicit && { explicit: true }) } as const;
    return names.flatMap((name) => (name ? [entryOf({ ...registry, name }, header)] : []));
  });

  for (const [name] of reader.variables(/^UV_INDEX_(?=\w+_PASSWORD$)/))
    if (!indexes.some((index) => `${variableOf(index.name ?? "")}_PASSWORD` === name))
      reader.note(`UV_INDEX_${name} was left out: your own uv.toml gives no URL for an index of that name.`);
  const keyrings = [
    reader.variable("UV_KEYRING_PROVIDER"),
    ...tables.map((table) => table["keyring-provider"]),
  ];
  if (keyrings.includes("subprocess")) reader.note("uv gets passwords from a keyring, which is not asked.");
  if (reader.variable("SSL_CLIENT_CERT")) reader.note("uv's client certificate is not carried over.");
  return { entries: [...entries, ...stored, ...netrcEntries("uv", netrc)], certificates: [] };
}

export function uvFiles(registries: Registry[]): Record<string, string> {
  const main = registries.find(({ name }) => name === DEFAULT);
  const named = registries.filter(({ name }) => name && name !== DEFAULT);
  // A default index that has a name of its own is listed under both.
  const twin = named.find(({ url }) => url === main?.url) ?? main;
  const tables = [...new Set([...named, ...(twin ? [twin] : [])])].map((index) =>
    [
      "[[index]]\n",
      index.name === DEFAULT ? "" : `name = ${JSON.stringify(index.name)}\n`,
      `url = ${JSON.stringify(index.url)}\n`,
      index === twin ? "default = true\n" : "",
      index.explicit ? "explicit = true\n" : "",
    ].join(""),
  );
  return tables.length > 0 ? { ".config/uv/uv.toml": tables.join("\n") } : {};
}

/** The strongest first. */
function filesOf(reader: Reader): string[] {
  const named = reader.variable("UV_CONFIG_FILE");
  if (named) return [reader.path(named)];
  if (/^(?:1|true|yes|on)$/i.test(reader.variable("UV_NO_CONFIG") ?? "")) return [];
  const within = (folder: string): string => join(folder, "uv/uv.toml");
  const system = [...reader.systemConfigFolders(), "/etc"].map(within).find(statOf);
  return [within(reader.configHome()), ...(system ? [system] : [])];
}

function fromVariables(reader: Reader): Index[] {
  return ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX_URL"].flatMap((variable) =>
    (reader.variable(variable)?.match(/\S+/g) ?? []).map((word) => {
      const [, name, url = word] = /^([\w.-]+)=(.+)$/.exec(word) ?? [];
      return { url, name, isDefault: /^UV_(?:DEFAULT_INDEX|INDEX_URL)$/.test(variable), explicit: false };
    }),
  );
}

function fromTable(table: Table): Index[] {
  const rows: Table[] = [
    ...listOf(table["index"]).map(tableOf),
    ...listOf(table["extra-index-url"]).map((url) => ({ url })),
    ...listOf(table["index-url"]).map((url) => ({ url, default: true })),
  ];
  return rows.map((row) => ({
    url: stringOf(row["url"]) ?? "",
    name: stringOf(row["name"]),
    isDefault: row["default"] === true,
    explicit: row["explicit"] === true,
  }));
}

/** What `uv auth login` saved, the longest URL first. */
function storedLogins(reader: Reader): Entry[] {
  const data = reader.variable("XDG_DATA_HOME") ?? ".local/share";
  const folder = reader.path(reader.variable("UV_CREDENTIALS_DIR") ?? join(data, "uv/credentials"));
  return listOf(reader.toml(join(folder, "credentials.toml"))["credential"])
    .map((row) => {
      const field = (key: string): string => stringOf(tableOf(row)[key]) ?? "";
      const header = field("token")
        ? `Bearer ${field("token")}`
        : basic(field("username"), field("password"));
      return entryOf({ tool: "uv", url: field("service") }, header);
    })
    .toSorted((a, b) => b.url.length - a.url.length);
}

function variableOf(name: string): string {
  return name.toUpperCase().replaceAll(/[^A-Z\d]/g, "_");
}
