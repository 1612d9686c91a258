// npm's settings, which pnpm and Yarn 1 read too, and the files that those two add.
import { dirname, join } from "node:path";

import type { Registry } from "../../../wire/access.ts";
import { tried } from "../../../wire/result.ts";
import { realPath } from "../../files/resolve.ts";
import {
  basic,
  DEFAULT,
  type Entry,
  entryOf,
  type Found,
  listOf,
  placeOf,
  stringOf,
  type Table,
  tableOf,
} from "./entries.ts";
import type { Reader } from "./reader.ts";

/** Settings by their names in an .npmrc. */
type Layer = Map<string, string>;

interface Login {
  place: string;
  scope: string | undefined;
  fields: Record<string, string>;
}

const WANTED = /(?:^|:)(?:registry|_authToken|_auth|username|_password|cafile)$|^(?:prefix|globalconfig)$/;
/** pnpm lets a login name a scope after its place. */
const LOGIN = /^(\/\/.+?)(?::(@[\w.-]+))?:(_authToken|_auth|username|_password)$/;
const LEFT_BEHIND: [RegExp, string][] = [
  [/(?:^|:)tokenHelper$/, "gets a token from a helper program, which is not run"],
  [/(?:^|:)(?:cert|key)(?:file)?$/, "names a client certificate, which is not carried over"],
  [/(?:^|:)ca$/, "holds a certificate in its ca setting, which is carried over only from a cafile"],
];

/** `managers` are those that the project uses. One's own files do not count in a project of another. */
export function readNpm(reader: Reader, managers: string[]): Found {
  const counts = (manager: string): boolean => managers.length === 0 || managers.includes(manager);
  const variables = fromVariables(reader, /^npm_config_/i);
  const user = fromFile(reader, reader.path(variable(reader, "userconfig") ?? ".npmrc"));
  const pnpm = counts("pnpm") ? pnpmLayers(reader) : undefined;
  const layers = [
    ...(counts("yarn") ? yarnLayers(reader) : []),
    globalLayer(reader, new Map([...user, ...variables])),
    pnpm?.legacy,
    user,
    ...(pnpm?.files ?? []),
    variables,
    pnpm?.variables,
  ];
  const settings = new Map(layers.flatMap((layer) => [...(layer ?? [])]));
  const logins = loginsIn(settings);
  const named = [...settings].flatMap(([key, url]): Entry[] => {
    const name = key === "registry" ? DEFAULT : /^(@.+):registry$/.exec(key)?.[1];
    const near = logins.filter(({ place }) => placeOf(url).startsWith(place));
    const login = near.find(({ scope }) => scope === name) ?? near.find(({ scope }) => !scope);
    return name ? [entryOf({ tool: "npm", url, name }, login && headerOf(login))] : [];
  });
  return {
    entries: [
      ...named,
      ...logins.map((login) => entryOf({ tool: "npm", url: login.place }, headerOf(login))),
    ],
    certificates: [...settings].filter(([key]) => key.endsWith("cafile")).map(([, path]) => path),
  };
}

export function npmFiles(registries: Registry[]): Record<string, string> {
  const lines = registries.flatMap(({ name, url }) => {
    const key = name === DEFAULT ? "registry" : name?.startsWith("@") && `${name}:registry`;
    // Unescaped, these would start a comment or name a variable.
    return key ? [`${key}=${url.replace(/[;{]/g, encodeURIComponent)}\n`] : [];
  });
  return lines.length > 0 ? { ".npmrc": lines.join("") } : {};
}

/** The longest place first. */
function loginsIn(settings: Layer): Login[] {
  const logins = new Map<string, Login>();
  for (const [key, value] of settings) {
    const [, written, scope, field] = LOGIN.exec(key) ?? [];
    if (!written || !field) continue;
    const place = placeOf(written);
    const id = `${place} ${scope}`;
    logins.set(id, { place, scope, fields: { ...logins.get(id)?.fields, [field]: value } });
  }
  return [...logins.values()].filter(headerOf).toSorted((a, b) => b.place.length - a.place.length);
}

function headerOf({ fields }: Login): string | undefined {
  const { _authToken: token, _auth: auth, username, _password: password } = fields;
  if (token) return `Bearer ${token}`;
  if (auth) return `Basic ${auth}`;
  return username && password ? basic(username, Buffer.from(password, "base64").toString()) : undefined;
}

function layerOf(reader: Reader, source: string, table: Table, folder?: string): Layer {
  const layer: Layer = new Map();
  if (String(table["strict-ssl"]) === "false") reader.unchecked(source);
  for (const [written, raw] of Object.entries(table)) {
    const reason = LEFT_BEHIND.find(([shape]) => shape.test(written))?.[1];
    if (reason && raw) reader.note(`${source} ${reason}.`);
    const key = WANTED.test(written) ? reader.expand(written, source) : undefined;
    const value = key && reader.expand(stringOf(raw), source);
    if (key && value) layer.set(key, key.endsWith("cafile") ? reader.path(value, folder) : value);
  }
  // A login that names no registry belongs to the one beside it, and never to one that is set elsewhere.
  const registry = layer.get("registry");
  for (const field of ["_authToken", "_auth", "username", "_password"]) {
    const value = layer.get(field);
    const key = `${placeOf(registry ?? "")}:${field}`;
    if (value && !registry) reader.note(`${source} has a login that names no registry, so it was left out.`);
    else if (value && !layer.has(key)) layer.set(key, value);
  }
  return layer;
}

function fromFile(reader: Reader, path: string): Layer {
  return layerOf(reader, path, reader.ini(path), dirname(path));
}

function fromVariables(reader: Reader, prefix: RegExp): Layer {
  const settings = reader
    .variables(prefix)
    .map(([name, value]) => [
      name.startsWith("//") ? name : name.toLowerCase().replace(/(?!^)_/g, "-"),
      value,
    ]);
  const { _auth: auth, ...rest } = Object.fromEntries(settings);
  const json = tried((): unknown => JSON.parse(auth));
  return layerOf(reader, "Your shell", json ? { ...pnpmLogins(json), ...rest } : { _auth: auth, ...rest });
}

function variable(reader: Reader, name: string): string | undefined {
  return reader.variables(new RegExp(`^npm_config_${name}$`, "i")).at(-1)?.[1];
}

function globalLayer(reader: Reader, settings: Layer): Layer | undefined {
  const named = settings.get("globalconfig");
  if (named) return fromFile(reader, reader.path(named));
  const node = reader.program("node");
  const prefix =
    settings.get("prefix") ?? reader.variable("PREFIX") ?? (node && join(realPath(node), "../.."));
  if (!prefix) return undefined;
  // Homebrew links node from a folder of its own, and tells npm of the outer one.
  const path = join(reader.path(prefix).replace(/\/Cellar\/[^/]+\/[^/]+$/, ""), "etc/npmrc");
  const layer = fromFile(reader, path);
  if (layer.has("cafile"))
    reader.note(
      `Commands may read ${path} too, and its cafile then keeps npm from trusting a registry that has a token. Move that line to ~/.npmrc.`,
    );
  return layer;
}

function yarnLayers(reader: Reader): Layer[] {
  const path = reader.path(".yarnrc");
  const lines = (reader.text(path) ?? "").matchAll(/^(?:"(.+?)"|([^\s"#]+?)):?[ \t]+"?([^\s"]+)/gm);
  const table = Object.fromEntries([...lines].map(([, quoted, bare, value]) => [quoted ?? bare, value]));
  return [layerOf(reader, path, table, dirname(path)), fromVariables(reader, /^yarn_(?=registry$|cafile$)/i)];
}

function pnpmLayers(reader: Reader): { legacy: Layer; files: Layer[]; variables: Layer } {
  const onMac = process.platform === "darwin" && !reader.variable("XDG_CONFIG_HOME");
  const usual = onMac ? "Library/Preferences/pnpm" : join(reader.configHome(), "pnpm");
  const folder = reader.path(reader.variable("PNPM_CONFIG_HOME") ?? usual);
  const path = join(folder, "config.yaml");
  const { _auth: logins, registries, npmrcAuthFile, ...rest } = reader.yaml(path);
  const authFile = reader.variable("PNPM_CONFIG_NPMRC_AUTH_FILE") ?? stringOf(npmrcAuthFile);
  return {
    legacy: fromFile(reader, join(folder, "rc")),
    files: [
      ...[authFile ?? [], "auth.ini"].flat().map((name) => fromFile(reader, reader.path(name, folder))),
      layerOf(reader, path, { ...pnpmLogins(logins), ...pnpmRoutes(registries), ...rest }, folder),
    ],
    variables: fromVariables(reader, /^pnpm_config_/i),
  };
}

/** Tokens by URL and then by scope, where "@" is every package. A login also routes its scope there. */
function pnpmLogins(logins: unknown): Table {
  return Object.fromEntries(
    Object.entries(tableOf(logins)).flatMap(([url, scopes]) =>
      Object.entries(tableOf(scopes)).flatMap(([scope, login]) => [
        [routeOf(scope), url],
        [`${placeOf(url)}${scope === "@" ? "" : `:${scope}`}:_authToken`, tableOf(login)["authToken"]],
      ]),
    ),
  );
}

/** Either URLs by scope, or scopes by URL. */
function pnpmRoutes(registries: unknown): Table {
  return Object.fromEntries(
    Object.entries(tableOf(registries)).flatMap(([key, value]) =>
      typeof value === "string"
        ? [[routeOf(key), value]]
        : listOf(tableOf(value)["scopes"]).map((scope) => [routeOf(String(scope)), key]),
    ),
  );
}

function routeOf(scope: string): string {
  return scope === "@" || scope === DEFAULT ? "registry" : `${scope}:registry`;
}
