// A registry that has a token. A command's connection to it ends at the host, which adds the token to downloads.
import type { SecureContext } from "node:tls";
import type { Place } from "../../base/vault.ts";
import { type Destination, destinationIn } from "../../policy/net-pattern.ts";
import type { Project } from "../../policy/schema.ts";
import type { Registry } from "../../wire/access.ts";
import { projectOf } from "../../wire/names.ts";
import { messageOf } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import type { Caller } from "../record/calls.ts";
import { isDownload } from "./downloads.ts";

export interface Front {
  origin: string;
  /** What the host shows in the registry's place. Nothing, if the registry has no TLS. */
  identity(): Promise<SecureContext | undefined>;
  /** The header that a request gets, if it is a download. */
  authorization(method: string, url: URL): Promise<string | undefined>;
}

export function tokenRow(project: string): string {
  return `registries of ${projectOf(project)}`;
}

/** A token is bound to its URL, so editing that in the policy sends the token nowhere. */
export function tokenPlace(project: string, { tool, name, url }: Registry): Place {
  return { row: tokenRow(project), field: [tool, name, url].filter(Boolean).join(" ") };
}

export function registriesAt({ registries }: Project, { host, port }: Destination): Registry[] {
  return registries.filter(({ url }) => {
    const at = destinationIn(url);
    return at?.host === host && at.port === port;
  });
}

export function frontAt(
  gate: Gate,
  caller: Caller,
  destination: Destination,
  note: (text: string) => void,
): Front | undefined {
  const project = gate.policy.current().projects.get(projectOf(caller.project));
  const registries = (project ? registriesAt(project, destination) : [])
    .filter((registry) => gate.secrets.has(tokenPlace(caller.project, registry)))
    .toSorted((a, b) => b.url.length - a.url.length);
  if (!registries[0]) return undefined;
  const { origin, protocol } = new URL(registries[0].url);
  return {
    origin,
    identity: async () =>
      protocol === "https:" ? (await gate.authority()).identityOf(destination.host) : undefined,
    async authorization(method, url) {
      // One host may serve several: first by their URLs, the longest first, and then by their scopes.
      const fit = ({ url: base, name = "" }: Registry): number =>
        2 * Number(url.href.startsWith(base)) +
        (name.startsWith("@")
          ? Number(new RegExp(`/${RegExp.escape(name)}(/|%2f)`, "i").test(url.pathname))
          : 0.5);
      const [registry] = registries
        .filter((each) => isDownload(each, method, url))
        .toSorted((a, b) => fit(b) - fit(a));
      return (
        registry &&
        gate.secrets.get(tokenPlace(caller.project, registry)).catch((error: unknown) => {
          note(messageOf(error).replace("\n", " "));
          throw error;
        })
      );
    },
  };
}
