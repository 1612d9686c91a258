// Yarn 2 and later, which read nothing of npm's.
import type { Registry } from "../../../wire/access.ts";
import {
  DEFAULT,
  type Entry,
  entryOf,
  type Found,
  merged,
  overHttp,
  PLACEHOLDER,
  placeOf,
  stringOf,
  type Table,
  tableOf,
} from "./entries.ts";
import type { Reader } from "./reader.ts";

export function readYarn(reader: Reader): Found {
  const path = reader.path(reader.variable("YARN_RC_FILENAME") ?? ".yarnrc.yml");
  const variables = reader
    .variables(/^yarn_/i)
    .map(([name, value]) => [
      name.toLowerCase().replace(/_(.)/g, (_, next: string) => next.toUpperCase()),
      value,
    ]);
  const settings = merged([reader.yaml(path), Object.fromEntries(variables)]);
  const read = (table: unknown, key: string): string | undefined =>
    reader.expand(stringOf(tableOf(table)[key]), path);
  const header = (table: unknown): string | undefined => {
    const token = read(table, "npmAuthToken");
    if (token) return `Bearer ${token}`;
    const ident = read(table, "npmAuthIdent");
    return ident && `Basic ${ident.includes(":") ? Buffer.from(ident).toString("base64") : ident}`;
  };

  const logins = Object.entries(tableOf(settings["npmRegistries"]));
  const named = (name: string, table: unknown): Entry[] => {
    const url = read(table, "npmRegistryServer");
    if (!url && header(table))
      reader.note(`Yarn has a token with no npmRegistryServer beside it in ${path}, so it was left out.`);
    if (!url) return [];
    const login = logins.find(([key]) => placeOf(key) === placeOf(url))?.[1];
    const own = name === DEFAULT ? undefined : header(table);
    return [entryOf({ tool: "yarn", url, name }, own ?? header(login ?? settings))];
  };

  if (settings["enableStrictSsl"] === "false") reader.unchecked(path);
  const networks = [settings, ...Object.values(tableOf(settings["networkSettings"]))];
  if (networks.some((table) => tableOf(table)["httpsCertFilePath"]))
    reader.note(`${path} names a client certificate, which is not carried over.`);
  return {
    entries: [
      ...named(DEFAULT, settings),
      ...Object.entries(tableOf(settings["npmScopes"])).flatMap(([scope, table]) =>
        named(`@${scope}`, table),
      ),
      ...logins.map(([url, table]) => entryOf({ tool: "yarn", url }, header(table))),
    ],
    certificates: networks.flatMap((table) => [read(table, "httpsCaFilePath"), read(table, "caFilePath")]),
  };
}

/** With `npmAlwaysAuth` in a project's settings, Yarn asks nothing of a registry that it has no token for. */
export function yarnFiles(registries: Registry[], withToken: Registry[]): Record<string, string> {
  const server = ({ url }: Registry): Table => ({ npmRegistryServer: url.replaceAll("{", "%7B") });
  const scopes = registries.filter(({ name }) => name?.startsWith("@"));
  const main = registries.find(({ name }) => name === DEFAULT);
  const plain = overHttp(registries);
  const settings = {
    ...(main && server(main)),
    ...(plain.length > 0 && { unsafeHttpWhitelist: plain.map(({ hostname }) => hostname) }),
    npmScopes: Object.fromEntries(scopes.map((each) => [each.name?.slice(1), server(each)])),
    npmRegistries: Object.fromEntries(
      withToken.map(({ url }) => [url.replace(/\/$/, ""), { npmAuthToken: PLACEHOLDER }]),
    ),
  };
  // JSON is YAML too.
  return { ".yarnrc.yml": `${JSON.stringify(settings, undefined, 2)}\n` };
}
