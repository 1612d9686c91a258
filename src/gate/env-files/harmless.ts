// The keys of an env file that are plainly no secret, or that lead only to a service on this machine.
import { maskSecrets } from "../../base/secrets.ts";
import type { Entry } from "./entries.ts";

export interface Harmless {
  keys: string[];
  /** Those of them that hold the login of a local service. */
  logins: string[];
}

const LOCAL = String.raw`(?:localhost|127\.0\.0\.1|\[::1\])`;
const LOCAL_URL = new RegExp(
  String.raw`^(?:jdbc:)?(?<scheme>[a-z][\w+]*)://(?<login>[^/\s]*@)?${LOCAL}(?::(?<port>\d+))?(?<rest>[/?]\S*)?$`,
  "i",
);
const LOCAL_HOST = new RegExp(`^${LOCAL}$`);
const FAMILY = /^(PG|(\w+_)?(DB|DATABASE|POSTGRES|MYSQL|MARIADB|REDIS|VALKEY|MONGO\w*)_)$/;
const LOGIN_PART = /^(USER(NAME)?|PASS(WORD)?|NAME|DATABASE|DB)$/;
/** Bundlers put these in the pages that they build. */
const PUBLIC = /^(VITE|NEXT_PUBLIC|NUXT_PUBLIC|EXPO_PUBLIC|PUBLIC|REACT_APP|VUE_APP|GATSBY)_/;
const SECRET_NAME =
  /secret|private|pass|pwd|token|key|credential|bearer|salt|dsn|webhook|(^|_)(pin|otp|code|auth|seed)(_|$)/i;
const PLAIN =
  /^(true|false|yes|no|on|off|\d{1,5}|dev|development|local|test|trace|debug|info|warn|error|UTC)$/i;
/** Long enough to be a secret, wherever in a value it stands. */
const RANDOM = /(?=[\w-]*\d)(?=[\w-]*[a-z])[\w-]{20}/i;
const SERVICES: [RegExp, number][] = [
  [/^(postgres|pg)/i, 5432],
  [/^(mysql|mariadb)/i, 3306],
  [/^(redis|valkey)/i, 6379],
  [/^mongo/i, 27_017],
  [/^amqp/i, 5672],
];
/** These words mark what belongs to another machine, which a tunnel may bring to localhost. */
export const DEPLOYED = /(\b|_)(prod|production|staging|stage|live|deploy)(\b|_)/i;
/** With these, a URL's own host is not the one that is used. */
const ELSEWHERE = /[?&](host|hostaddr|(unix_)?socket)=/i;

/** `samples` are values that are public anyway. */
export function harmlessIn(entries: Entry[], samples: Record<string, string>): Harmless {
  const families = localFamilies(entries);
  const loginUrls = entries.filter((entry) => {
    const { scheme = "", login } = localUrlIn(entry) ?? {};
    return login !== undefined && usualPort(scheme) !== undefined;
  });
  const inUrls = new Set(loginUrls.flatMap(({ value }) => value.match(/(?<=\$\{?)\w+/g) ?? []));
  const isLogin = (entry: Entry): boolean =>
    loginUrls.includes(entry) ||
    inUrls.has(entry.key) ||
    families.some(
      (family) => entry.key.startsWith(family) && LOGIN_PART.test(entry.key.slice(family.length)),
    );
  const isOpen = (entry: Entry): boolean => samples[entry.key] === entry.value || isPlain(entry);

  // A key that stands twice is shown with both of its values.
  const chosen = [...Map.groupBy(entries, ({ key }) => key)].filter(([, all]) =>
    all.every((each) => isOpen(each) || isLogin(each)),
  );
  return {
    keys: chosen.map(([key]) => key),
    logins: chosen.flatMap(([key, all]) => (all.every(isOpen) ? [] : key)),
  };
}

/** `own` says that it is likelier to be the project's own server than a service. */
export function localPortsIn(entries: Entry[]): { port: number; key: string; own: boolean }[] {
  const named = entries.map(({ key, value }) => {
    const { scheme = "", port } = localUrlIn({ key, value }) ?? {};
    const web = /^(http|ws)s?$/i.test(scheme);
    if (/^((APP|SERVER|WEB)_)?PORT$/.test(key)) return { key, port: value, own: true };
    const own = web && /(^|_)(APP|WEBAPP|SITE|BASE|PUBLIC|FRONTEND|WEB)_?(URL|HOST|ORIGIN)$/.test(key);
    return { key, port: web && !own ? undefined : (port ?? usualPort(scheme)), own };
  });
  const inFamilies = localFamilies(entries).map((family) => ({
    key: `${family}HOST`,
    port: entries.findLast(({ key }) => key === `${family}PORT`)?.value ?? usualPort(family),
    own: false,
  }));
  return [...named, ...inFamilies].flatMap(({ port, ...rest }) =>
    Number(port) > 0 ? { ...rest, port: Number(port) } : [],
  );
}

function localUrlIn({
  key,
  value,
}: Pick<Entry, "key" | "value">): Record<string, string | undefined> | undefined {
  const url = LOCAL_URL.exec(value)?.groups;
  const rest = url?.["rest"] ?? "";
  return DEPLOYED.test(key) || DEPLOYED.test(rest) || ELSEWHERE.test(rest) ? undefined : url;
}

function usualPort(name: string): number | undefined {
  return SERVICES.find(([start]) => start.test(name))?.[1];
}

/** The `DB_` of a DB_HOST that is this machine. */
function localFamilies(entries: Entry[]): string[] {
  const hosts = entries.filter(
    ({ key }) => key.endsWith("HOST") && FAMILY.test(key.slice(0, -4)) && !DEPLOYED.test(key),
  );
  const families = Map.groupBy(hosts, ({ key }) => key.slice(0, -4));
  return [...families].flatMap(([family, all]) =>
    all.every(({ value }) => LOCAL_HOST.test(value)) ? family : [],
  );
}

function isPlain({ key, value }: Entry): boolean {
  const url = localUrlIn({ key, value });
  if (value.length > 500 || RANDOM.test(value) || maskSecrets(value) !== value) return false;
  if (url) return url["login"] === undefined && !url["rest"]?.includes("?");
  // The last line of a key in base64 can look like a name with no value.
  if (value === "") return /^[A-Z][A-Z\d_]*$/.test(key);
  return LOCAL_HOST.test(value) || (!SECRET_NAME.test(key) && (PUBLIC.test(key) || PLAIN.test(value)));
}
