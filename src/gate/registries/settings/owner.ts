// The owner's registries, tokens and certificates, as their package managers would find them.
import { registry } from "../../../wire/access.ts";
import { readCargo } from "./cargo.ts";
import { certificatesOf } from "./certificates.ts";
import { type Default, defaultsOf } from "./defaults.ts";
import { DEFAULT, type Entry, placeOf } from "./entries.ts";
import { readNetrc } from "./netrc.ts";
import { readNpm } from "./npm.ts";
import { readPip } from "./pip.ts";
import { type Usage, usageOf } from "./project.ts";
import { type Owner, Reader } from "./reader.ts";
import { readUv } from "./uv.ts";
import { readYarn } from "./yarn.ts";

export interface OwnersRegistries {
  registries: Entry[];
  certificates: string[];
  defaults: Default[];
  /** What could not be carried over. None holds a secret. */
  notes: string[];
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** Digits among letters, or letters that keep changing case, as no name has them. */
const RANDOM = /(\d+[A-Za-z]+){3}|([a-z]{1,2}[A-Z]{1,3}){4}/;

export async function ownersRegistries(owner: Owner): Promise<OwnersRegistries> {
  const reader = new Reader(owner);
  const usage = usageOf(reader.owner.root);
  const managers = usage.tools.filter((tool) => ["npm", "pnpm", "yarn", "berry"].includes(tool));
  const netrc = readNetrc(reader);
  const found = [
    readNpm(reader, managers),
    readYarn(reader),
    readPip(reader, netrc),
    readUv(reader, netrc, usage.tools.includes("uv")),
    readCargo(reader, usage.cargoNames),
  ];
  const entries = found.flatMap((each) => each.entries);
  const named = entries.filter((entry) => entry.name !== undefined && isUsable(reader, entry));
  const settled = named.filter(({ name }) => name === DEFAULT).map(({ tool }) => tool);
  const defaults = await defaultsOf(reader, usage.tools, settled);
  const nameless = entries
    .filter(({ name, authorization }) => name === undefined && authorization !== undefined)
    .map((entry) => withScheme(entry, named, usage))
    .filter((entry) => isWanted(entry, named, defaults, usage) && isUsable(reader, entry))
    .filter(
      (entry, at, all) => all.findIndex(({ tool, url }) => tool === entry.tool && url === entry.url) === at,
    );
  const certificates = await certificatesOf(
    reader,
    found.flatMap((each) => each.certificates),
  );
  return {
    registries: [...named, ...nameless],
    certificates,
    defaults,
    notes: [...reader.notes, ...usage.notes],
  };
}

/** The note quotes nothing: a mistyped setting may hold a password anywhere. */
function isUsable(reader: Reader, { authorization = "", ...entry }: Entry): boolean {
  const secrets = reader.variables(/^(?=.*(?:TOKEN|SECRET|PASS|KEY|AUTH|CRED))/i).map(([, value]) => value);
  const path = URL.parse(entry.url)?.pathname.split("/") ?? [];
  const fault = [
    !registry.safeParse(entry).success && "its URL is not plain http or https, or its name is unusual",
    /[^ -~]/.test(authorization) && "its token has a character that a header cannot hold",
    path.some(
      (part) =>
        part !== "" &&
        (secrets.includes(part) || (part.length >= 12 && RANDOM.test(part) && !UUID.test(part))),
    ) &&
      "the path of its URL seems to hold a token, which commands would see. If it does not, use interlock registry add",
  ].find(Boolean);
  if (fault) reader.note(`One of ${entry.tool}'s registries was left out: ${fault}.`);
  return !fault;
}

/** A token's line may name no scheme. Only the owner's settings, or loopback, make it http. */
function withScheme(entry: Entry, named: Entry[], { mentions }: Usage): Entry {
  if (!entry.url.startsWith("//")) return entry;
  const host = hostOf(entry.url);
  const says = (scheme: string, urls: string[]): boolean =>
    urls.some((url) => url.startsWith(scheme) && hostOf(url) === host);
  const own = named.map(({ url }) => url);
  const loopback = /^(?:localhost|127(?:\.\d+){3}|\[::1\])(?::\d+)?$/.test(host);
  const plain = !says("https:", own) && (says("http:", own) || (loopback && !says("https:", mentions.node)));
  return { ...entry, url: `${plain ? "http:" : "https:"}${entry.url}` };
}

function isWanted(
  { tool, url, authorization }: Entry,
  named: Entry[],
  defaults: Default[],
  usage: Usage,
): boolean {
  const python = tool === "pip" || tool === "uv";
  const own = named.filter((entry) => entry.tool === tool);
  const mentions = usage.mentions[python ? "python" : "node"].filter((each) => hostOf(each) === hostOf(url));
  const served = own.filter((entry) => isUnder(entry.url, url) && entry.authorization === authorization);
  if (own.some((entry) => placeOf(entry.url) === placeOf(url))) return false;
  // A token that a registry already has is wanted again only for another registry on its host.
  if (served.length > 0) return mentions.some((each) => !own.some((entry) => isUnder(each, entry.url)));
  if (python) return usage.tools.includes(tool) && mentions.length > 0;
  const others = [...named, ...defaults].map((other) => URL.parse(other.url)?.origin);
  return mentions.length > 0 || others.includes(URL.parse(url)?.origin ?? "");
}

function isUnder(url: string, base: string): boolean {
  return placeOf(url).startsWith(placeOf(base));
}

function hostOf(url: string): string {
  return placeOf(url).split("/")[2] ?? "";
}
