import { dirname, join } from "node:path";
import type { Registry } from "../../../wire/access.ts";
import { statOf } from "../../files/resolve.ts";
import {
  DEFAULT,
  type Entry,
  entryOf,
  type Found,
  listOf,
  merged,
  PLACEHOLDER,
  stringOf,
  type Table,
  tableOf,
} from "./entries.ts";
import type { Reader } from "./reader.ts";

/** Cargo's name for its built-in source. Its token is only for publishing, and is never read. */
const BUILT_IN = "crates-io";

/** `spellings` are the registries' names as the project writes them, since a variable does not tell "-" from "_". */
export function readCargo(reader: Reader, spellings: string[]): Found {
  const folder = reader.path(reader.variable("CARGO_HOME") ?? ".cargo");
  // The older name, with no ending, wins.
  const file = (name: string): Table =>
    reader.toml(join(folder, statOf(join(folder, name)) ? name : `${name}.toml`));
  const settings = merged([file("config"), file("credentials")]);
  const registries = registriesOf(reader, tableOf(settings["registries"]), spellings);

  const entry = (name: string, { index, token, ...rest }: Table): Entry[] => {
    const url = /^sparse\+(.+)$/.exec(stringOf(index) ?? "")?.[1];
    const providers =
      rest["credential-provider"] ?? tableOf(settings["registry"])["global-credential-providers"];
    if (!index && token)
      reader.note(`Cargo's token for ${name} was left out: your own config.toml gives no index for it.`);
    else if (index && !url)
      reader.note(`Cargo's registry ${name} is a git index, which is not carried over.`);
    else if (url && !token && listOf(providers).some((provider) => provider !== "cargo:token"))
      reader.note(`Cargo gets its token for ${name} from a credential provider, which is not run.`);
    return url ? [entryOf({ tool: "cargo", url, name }, stringOf(token))] : [];
  };

  const named = [...registries].flatMap(([name, table]) => entry(name, table));
  const sources = tableOf(settings["source"]);
  const last = replacementOf(sources);
  const index = tableOf(sources[last])["registry"];
  const twin = named.find(({ name, url }) => (index ? `sparse+${url}` === index : name === last));
  if (last !== BUILT_IN && !index && !registries.has(last))
    reader.note(`Cargo's source ${last} is not a registry, so it is not carried over.`);
  const authorities = stringOf(tableOf(settings["http"])["cainfo"]);
  return {
    entries: [...named, ...(twin ? [{ ...twin, name: DEFAULT }] : entry(DEFAULT, { index }))],
    certificates: [
      reader.variable("CARGO_HTTP_CAINFO") ?? (authorities && reader.path(authorities, dirname(folder))),
    ],
  };
}

/** Cargo sends a token only to a registry that says it needs one, and asks it nothing more without. */
export function cargoFiles(registries: Registry[]): Record<string, string> {
  const main = registries.find(({ name }) => name === DEFAULT);
  const named = registries.filter(({ name }) => name && name !== DEFAULT);
  const twin = named.find(({ url }) => url === main?.url) ?? (main && { ...main, name: "owners-default" });
  const tables = [...new Set([...named, ...(twin ? [twin] : [])])].map(
    ({ name, url }) =>
      `[registries.${JSON.stringify(name)}]\nindex = ${JSON.stringify(`sparse+${url.replace(/\/?$/, "/")}`)}\n` +
      `credential-provider = "cargo:token"\ntoken = "${PLACEHOLDER}"\n`,
  );
  if (twin) tables.push(`[source.${BUILT_IN}]\nreplace-with = ${JSON.stringify(twin.name)}\n`);
  return tables.length > 0 ? { ".cargo/config.toml": tables.join("\n") } : {};
}

function registriesOf(reader: Reader, tables: Table, spellings: string[]): Map<string, Table> {
  const registries = new Map(Object.entries(tables).map(([name, table]) => [name, tableOf(table)]));
  for (const [variable, value] of reader.variables(/^CARGO_REGISTRIES_/)) {
    const [, stem, key] = /^(.+)-(index|token|credential-provider)$/.exec(dashed(variable)) ?? [];
    if (!stem || !key) continue;
    const name = [...registries.keys(), ...spellings].find((each) => dashed(each) === stem) ?? stem;
    registries.set(name, { ...registries.get(name), [key]: value });
  }
  registries.delete(BUILT_IN);
  return registries;
}

function replacementOf(sources: Table): string {
  const passed = new Set([BUILT_IN]);
  for (const name of passed) passed.add(stringOf(tableOf(sources[name])["replace-with"]) ?? name);
  return [...passed].at(-1) ?? BUILT_IN;
}

function dashed(name: string): string {
  return name.toLowerCase().replaceAll("_", "-");
}
