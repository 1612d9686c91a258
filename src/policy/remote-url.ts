// Where one of git's URLs leads. See "GIT URLS" in git-fetch(1).
import { type Destination, destinationIn, hostName } from "./net-pattern.ts";

export interface RemotePlace {
  url: string;
  destination: Destination;
  /** What ssh is given. Left out for HTTP. */
  ssh?: { login: string; port: string | undefined; path: string };
}

/** Neither the user nor the host starts with a dash, which ssh would take for an option. */
const LOGIN = String.raw`(?<user>\w[\w.+-]*@)?(?<name>\w[\w.-]*|\[[\da-f:]+\])`;
const SSH_URL = new RegExp(
  String.raw`^(?:ssh|git\+ssh|ssh\+git)://${LOGIN}(?::(?<port>\d{1,5}))?/(?<rest>.+)$`,
);
const SCP_LIKE = new RegExp(String.raw`^${LOGIN}:(?<path>(?![-:]|//).+)$`);

/** Nothing, unless it is reached over SSH or HTTP. */
export function remotePlaceOf(url: string): RemotePlace | undefined {
  const destination = /^https?:\/\//.test(url) ? destinationIn(url) : undefined;
  if (destination) return { url, destination };
  const {
    user = "",
    name = "",
    port,
    rest = "",
    path,
  } = (SSH_URL.exec(url) ?? SCP_LIKE.exec(url))?.groups ?? {};
  const host = hostName(name);
  if (host === undefined) return undefined;
  const decoded = rest.replace(/(%[\da-f]{2})+/gi, (escapes) =>
    Buffer.from(escapes.replaceAll("%", ""), "hex").toString(),
  );
  return {
    url,
    destination: { host, port: Number(port ?? 22) },
    ssh: {
      login: user + name.replace(/^\[|\]$/g, ""),
      port,
      path: path ?? (decoded.startsWith("~") ? decoded : `/${decoded}`),
    },
  };
}
