// Which keys of an env file commands could have: those that are plainly no secret, and what leads to a local service.
import { basename } from "node:path";
import { maskSecrets } from "../../base/secrets.ts";
import { shown } from "../../policy/paths.ts";
import { type Entry, ENV_NAME, readEnvFile } from "../env-files/entries.ts";
import { hiddenIn } from "../files/guards.ts";
import { DEPLOYED } from "./compose.ts";
import type { Suggestion, Survey } from "./suggestion.ts";

export interface FoundEnvFile {
  name: string;
  entries: Entry[];
}

const MOST_FILES = 50;
const LOCAL = String.raw`(?:localhost|127\.0\.0\.1|\[::1\])`;
const LOCAL_URL = new RegExp(
  String.raw`^(?:jdbc:)?(?<scheme>[a-z][\w+]*)://(?<login>[^/\s]*@)?${LOCAL}(?::(?<port>\d+))?(?:[/?]\S*)?$`,
  "i",
);
const LOCAL_HOST = new RegExp(`^${LOCAL}$`);
/** Bundlers put these in the pages that they build. */
const PUBLIC = /^(VITE|NEXT_PUBLIC|NUXT_PUBLIC|EXPO_PUBLIC|PUBLIC|REACT_APP|VUE_APP|GATSBY)_/;
const SECRET_NAME =
  /secret|private|pass|pwd|token|key|credential|salt|dsn|webhook|(^|_)(pin|otp|code|auth|seed)(_|$)/i;
const PLAIN =
  /^(true|false|yes|no|on|off|\d{1,5}|dev|development|local|test|trace|debug|info|warn|error|UTC)$/i;
const USUAL_PORTS: [RegExp, number][] = [
  [/^(postgres|pg)/i, 5432],
  [/^(mysql|mariadb)/i, 3306],
  [/^(redis|valkey)/i, 6379],
  [/^mongo/i, 27_017],
  [/^amqp/i, 5672],
];

export function envFilesIn({ scope, tree }: Survey): FoundEnvFile[] {
  return hiddenIn(scope, tree)
    .filter((path) => ENV_NAME.test(basename(path)) && !DEPLOYED.test(basename(path)))
    .map((path) => shown(scope, path))
    .toSorted()
    .slice(0, MOST_FILES)
    .flatMap((name) => {
      const entries = readEnvFile(scope.root, name)?.entries;
      return entries ? { name, entries } : [];
    });
}

export function suggestEnv({ project }: Survey, files: FoundEnvFile[]): Suggestion[] {
  return files.flatMap(({ name, entries }): Suggestion[] => {
    const families = localFamilies(entries);
    const isLogin = ({ key, value }: Entry): boolean =>
      LOCAL_URL.exec(value)?.groups?.["login"] !== undefined ||
      families.some(
        (family) =>
          key.startsWith(family) &&
          /^(USER(NAME)?|PASS(WORD)?|NAME|DATABASE|DB)$/.test(key.slice(family.length)),
      );
    const isOpen = (entry: Entry): boolean => isLogin(entry) || isHarmless(entry);
    // A key that stands twice is chosen with both of its values.
    const all = Map.groupBy(entries, ({ key }) => key);
    const keys = [...all].filter(([, each]) => each.every(isOpen)).map(([key]) => key);
    if (keys.length === 0 || project.envFiles[name] !== undefined) return [];
    const logins = keys.filter((key) => all.get(key)?.some(isLogin));
    const hidden = [...all.keys()].filter((key) => !keys.includes(key));
    const text = [
      `Of ${name}, they can read ${keys.join(", ")}.`,
      ...(logins.length > 0 ? [`That includes the login of a local service, in ${logins.join(", ")}.`] : []),
      ...(hidden.length > 0 ? [`Hidden: ${hidden.join(", ")}.`] : []),
    ].join(" ");
    return [{ topic: "env", text, set: [[["envFiles", name], { keys }]] }];
  });
}

/** A web address on localhost is likelier to be the project's own server, so it is left out. */
export function localPortsIn(entries: Entry[]): { port: number; key: string }[] {
  const usual = (name: string): number | undefined => USUAL_PORTS.find(([start]) => start.test(name))?.[1];
  const inUrls = entries.map(({ key, value }) => {
    const { scheme = "http", port } = LOCAL_URL.exec(value)?.groups ?? {};
    return { key, port: /^(http|ws)s?$/i.test(scheme) ? undefined : (port ?? usual(scheme)) };
  });
  const inFamilies = localFamilies(entries).map((family) => ({
    key: `${family}HOST`,
    port: entries.findLast(({ key }) => key === `${family}PORT`)?.value ?? usual(family),
  }));
  return [...inUrls, ...inFamilies].flatMap(({ key, port }) =>
    Number(port) > 0 ? { key, port: Number(port) } : [],
  );
}

/** The `DB_` of a DB_HOST that is this machine. */
function localFamilies(entries: Entry[]): string[] {
  const hosts = new Map(
    entries.filter(({ key }) => key.endsWith("HOST")).map(({ key, value }) => [key.slice(0, -4), value]),
  );
  return [...hosts].flatMap(([family, host]) =>
    LOCAL_HOST.test(host) &&
    /^(PG|(\w+_)?(DB|DATABASE|POSTGRES|MYSQL|MARIADB|REDIS|VALKEY|MONGO\w*)_)$/.test(family)
      ? family
      : [],
  );
}

function isHarmless({ key, value }: Entry): boolean {
  if (SECRET_NAME.test(key) || maskSecrets(value) !== value) return false;
  return PUBLIC.test(key) || PLAIN.test(value) || LOCAL_HOST.test(value) || LOCAL_URL.test(value);
}
