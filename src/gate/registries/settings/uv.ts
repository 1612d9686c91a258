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
  PLACEHOLDER,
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

/** The ways to name an index, in the order in which uv searches them. */
const KINDS = [
  { variables: ["UV_DEFAULT_INDEX", "UV_INDEX"], key: "index" },
  { variables: ["UV_EXTRA_INDEX_URL"], key: "extra-index-url" },
  { variables: ["UV_INDEX_URL"], key: "index-url" },
];

/** The `[pip]` table is for `uv pip` alone, so it does not count in a project that uv locks. */
export function readUv(reader: Reader, netrc: Map<string, string>, locked: boolean): Found {
  const files = filesOf(reader).map((path) => reader.toml(path));
  const tables = files.flatMap((file) => (locked ? [file] : [tableOf(file["pip"]), file]));
  const all = KINDS.flatMap(({ variables, key }) => [
    ...variables.flatMap((name) => fromVariable(reader, name)),
    ...tables.flatMap((table) => fromTable(table, key)),
  ]);
  const main = all.find(({ isDefault }) => isDefault);
  const indexes = all
    .filter(({ name }, at) => !name || all.findIndex((each) => each.name === name) === at)
    .filter((index) => !index.isDefault || index === main);
  const stored = storedLogins(reader);

  const entries = indexes.flatMap((index, at) => {
    const { url, user } = splitLogin(index.url);
    const [givenUser, givenPassword] = ["USERNAME", "PASSWORD"].map(
      (part) => index.name && reader.variable(`UV_INDEX_${variableOf(index.name)}_${part}`),
    );
    const kept =
      netrc.get(URL.parse(url)?.hostname ?? "") ??
      stored.find((login) => placeOf(url).startsWith(placeOf(login.url)))?.authorization;
    const given = givenUser || givenPassword ? basic(givenUser ?? "", givenPassword ?? "") : undefined;
    const header = user === undefined ? (given ?? kept) : undefined;
    const names = index.isDefault ? [index.name, DEFAULT] : [index.name ?? `extra-${at + 1}`];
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

/** With `authenticate = "always"` in a project's settings, uv asks nothing of an index that it has no login for. */
export function uvFiles(registries: Registry[], withToken: Registry[]): Record<string, string> {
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
  // uv refuses a stored login for plain http.
  const services = new Set(withToken.map(({ url }) => url).filter((url) => url.startsWith("https:")));
  const logins = [...services].map(
    (url) =>
      `[[credential]]\nservice = ${JSON.stringify(url)}\nscheme = "basic"\n` +
      `username = "${PLACEHOLDER}"\npassword = "${PLACEHOLDER}"\n`,
  );
  return {
    ...(tables.length > 0 && { ".config/uv/uv.toml": tables.join("\n") }),
    ...(logins.length > 0 && { ".local/share/uv/credentials/credentials.toml": logins.join("\n") }),
  };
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

function fromVariable(reader: Reader, variable: string): Index[] {
  return (reader.variable(variable)?.match(/\S+/g) ?? []).map((word) => {
    const [, name, url = word] = /^([\w.-]+)=(.+)$/.exec(word) ?? [];
    return { url, name, isDefault: /^UV_(?:DEFAULT_INDEX|INDEX_URL)$/.test(variable), explicit: false };
  });
}

function fromTable(table: Table, key: string): Index[] {
  const rows = listOf(table[key]).map((row): Table =>
    key === "index" ? tableOf(row) : { url: row, default: key === "index-url" },
  );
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
