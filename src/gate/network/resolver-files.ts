// What a sandbox needs in order to resolve names: the host's name server, and no other word on a name that a rule has.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Scope } from "../../policy/scope.ts";
import { tried } from "../../wire/result.ts";
import { realPath, versionOf } from "../files/resolve.ts";
import { NAME_SERVER } from "../sandbox/namespace.ts";
import type { Overlay } from "../sandbox/sandbox.ts";
import { keepFile } from "../sandbox/support.ts";
import type { Aliases } from "./aliases.ts";
import { knownAddresses } from "./route.ts";

const known = new WeakMap<Scope, { aliases: Aliases; version: string; overlays: Overlay[] }>();

export function resolverFiles(scope: Scope, aliases: Aliases, support: string): Overlay[] {
  const [resolver = "", hosts = ""] = ["/etc/resolv.conf", "/etc/hosts"].map(realPath);
  const version = resolver + versionOf([hosts]);
  const last = known.get(scope);
  if (last?.version === version && last.aliases === aliases) return last.overlays;

  const named = new Set(
    scope.rules.net.flatMap(({ effect, names }) =>
      effect !== "deny" && names && !knownAddresses(names) ? names : [],
    ),
  );
  for (const name of named) if (!name.includes(".")) aliases.addressFor(name);
  const own = tried(() => readFileSync(hosts, "utf8")) ?? "";
  const rest = own.replace(/[\w.-]+/g, (word) => (named.has(word.toLowerCase()) ? "" : word));
  const shown = (path: string, text: string): Overlay => ({
    path,
    source: join(support, keepFile(support, text)),
  });
  const overlays = [
    shown(resolver, `nameserver ${NAME_SERVER}\n`),
    ...(rest === own ? [] : [shown(hosts, rest)]),
  ];
  known.set(scope, { aliases, version, overlays });
  return overlays;
}
