// What a project's own files say of registries. It chooses among the owner's settings, and never adds to them.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "@decimalturn/toml-patch";
import { tried } from "../../../wire/result.ts";
import { readWhole } from "../../files/open.ts";
import { textOf } from "../../text/encoding.ts";
import { listOf, tableOf } from "./entries.ts";

export interface Usage {
  /** Programs, by their lockfiles and manifests. "yarn" is Yarn 1, and "berry" any later one. */
  tools: string[];
  /** Places that it gets packages from, as `//host/path` with or without a scheme. */
  mentions: { node: string[]; python: string[] };
  /** The names of the registries that Cargo.toml uses. */
  cargoNames: string[];
  notes: string[];
}

const NODE_SETTINGS = [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"];
const NODE_LOCKS = ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"];

export function usageOf(root: string): Usage {
  const names = tried(() => readdirSync(root)) ?? [];
  const has = (...any: string[]): boolean => any.some((name) => names.includes(name));
  const read = (name: string): string =>
    tried(() => textOf(readWhole(join(root, name), name)?.bytes ?? Buffer.of())) ?? "";
  const requirements = [
    ...names.filter((name) => /^(?:.*requirements|constraints).*\.(?:txt|in)$/.test(name)),
    ...(tried(() => readdirSync(join(root, "requirements"))) ?? []).map((name) => `requirements/${name}`),
  ];

  const manager = /"packageManager"\s*:\s*"(\w+@\d+)/.exec(read("package.json"))?.[1] ?? "";
  const berry = has(".yarnrc.yml") || /^yarn@(?!1$)/.test(manager) || /^__metadata:/m.test(read("yarn.lock"));
  const uv = has("uv.lock", "uv.toml") || /^\[+tool\.uv\b/m.test(read("pyproject.toml"));
  const uses = {
    npm: has("package-lock.json", "npm-shrinkwrap.json") || manager.startsWith("npm@"),
    pnpm: has("pnpm-lock.yaml", "pnpm-workspace.yaml") || manager.startsWith("pnpm@"),
    yarn: !berry && (has("yarn.lock") || manager === "yarn@1"),
    berry,
    "package.json": has("package.json"),
    pip: requirements.length > 0 || (!uv && has("pyproject.toml", "setup.py", "Pipfile")),
    uv,
    go: has("go.mod", "go.work"),
  };
  return {
    tools: Object.entries(uses).flatMap(([tool, used]) => (used ? [tool] : [])),
    mentions: {
      node: [...NODE_SETTINGS, ...NODE_LOCKS].flatMap((name) => placesIn(read(name))),
      python: [...requirements.flatMap((name) => indexOptions(read(name))), ...declaredIndexes(read)],
    },
    cargoNames: read("Cargo.toml").match(/(?<=\bregistry ?= ?["'])[\w-]+/g) ?? [],
    notes: [".npmrc", ".yarnrc.yml"].flatMap((name) => notesOn(name, read(name))),
  };
}

function placesIn(text: string): string[] {
  const unescaped = text.replaceAll(/%3A/gi, ":").replaceAll(/%2F/gi, "/");
  return [...new Set(unescaped.match(/(?:https?:)?\/\/[\w.:[\]-]+(?:\/[^\s"',:}#]*)?/g))];
}

/** Only indexes count for Python: ~/.netrc also has logins for code hosts, which any home page would select. */
function indexOptions(text: string): string[] {
  return [...text.matchAll(/^[ \t]*(?:-i|--(?:extra-)?index-url)[ \t=]*["']?([^\s"']+)/gm)].flatMap(
    ([, url]) => url ?? [],
  );
}

function declaredIndexes(read: (name: string) => string): string[] {
  const table = (name: string): Record<string, unknown> => tableOf(tried(() => parseToml(read(name))));
  const declared = [table("uv.toml"), tableOf(tableOf(table("pyproject.toml")["tool"])["uv"])].flatMap(
    (uv) => [
      ...listOf(uv["index"]).map((index) => tableOf(index)["url"]),
      ...listOf(uv["index-url"]),
      ...listOf(uv["extra-index-url"]),
    ],
  );
  const locked = [...read("uv.lock").matchAll(/\bregistry = "(.+?)"/g)].map(([, url]) => url);
  return [...new Set([...declared, ...locked])].filter((url) => typeof url === "string");
}

function notesOn(name: string, text: string): string[] {
  const settings = text.replaceAll(/^[ \t]*[#;].*/gm, "");
  const literal = /(?:_authToken|_auth|_password|npmAuthToken|npmAuthIdent)[ \t]*[=:][ \t]*["']?[^\s"'$]/;
  const needed = new Set([...settings.matchAll(/\$\{(\w+)\}/g)].map(([, variable]) => variable));
  const instead = `Only a token in your own ~/${name} is carried over.`;
  return [
    literal.test(settings)
      ? `The project's ${name} holds a token, which agents can read. Move it: ${instead.toLowerCase()}`
      : [],
    [...needed].map(
      (variable) =>
        `The project's ${name} needs the variable ${variable}, which commands do not get. ${instead}`,
    ),
    /^[ \t]*(?:cafile|ca|httpsCaFilePath)\b/m.test(settings)
      ? `The project's ${name} names its own certificates, so it will not trust a registry that has a token.`
      : [],
  ].flat();
}
