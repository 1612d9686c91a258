// The authorities that a project trusts besides the machine's: the company's, and the host's own.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP, type Socket } from "node:net";
import { join } from "node:path";
import { connect, createSecureContext, getCACertificates, type SecureContext } from "node:tls";
import { LIMITS } from "../../base/limits.ts";
import type { Project } from "../../policy/schema.ts";
import { tried } from "../../wire/result.ts";
import { realPath, versionOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import type { Footing } from "../projects.ts";
import { keepFile } from "../sandbox/support.ts";
import type { Workspace } from "../workspace.ts";
import { tokenPlace } from "./front.ts";
import { trustVariables } from "./settings/sandbox.ts";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----/g;

const contexts = new Map<string, SecureContext>();
const bundles = new WeakMap<Workspace, { stamp: string; variables: Record<string, string> }>();

/** Starts TLS with a registry, and checks its certificate. */
export async function secured(socket: Socket, name: string, project: Project): Promise<Socket> {
  const host = name.replace(/^\[|\]$/g, "");
  const stamp = stampOf(project);
  const secureContext = contexts.get(stamp) ?? createSecureContext({ ca: withMachines(companysOf(project)) });
  contexts.set(stamp, secureContext);
  const secure = connect({ socket, host, secureContext, servername: isIP(host) ? undefined : host });
  await once(
    secure.on("error", () => {}),
    "secureConnect",
    { signal: AbortSignal.timeout(LIMITS.dialMs) },
  );
  return secure;
}

/** The variables that make a command trust them. `support` is where it sees the support folder. */
export async function trustOf(
  gate: Gate,
  { project, scope, workspace }: Footing,
  support: string,
): Promise<Record<string, string>> {
  const fronted = project.registries.some(
    (registry) => registry.url.startsWith("https:") && gate.secrets.has(tokenPlace(scope.project, registry)),
  );
  if (!fronted && project.certificates.length === 0) return {};
  const stamp = `${fronted} ${stampOf(project)}`;
  const known = bundles.get(workspace);
  if (known?.stamp === stamp) return known.variables;

  const extra = [...companysOf(project), ...(fronted ? [(await gate.authority()).certificate] : [])];
  const fileOf = (certificates: string[]): string =>
    join(support, keepFile(workspace.site.support, `${certificates.join("\n")}\n`));
  const variables = extra.length > 0 ? trustVariables(fileOf(extra), fileOf(withMachines(extra))) : {};
  bundles.set(workspace, { stamp, variables });
  return variables;
}

/** Only the certificates: such a file may hold a private key too. */
function companysOf({ certificates }: Project): string[] {
  return certificates.flatMap(
    (path) => tried(() => readFileSync(path, "latin1").replaceAll("\r", "").match(CERTIFICATE)) ?? [],
  );
}

function withMachines(extra: string[]): string[] {
  const all = [...getCACertificates("bundled"), ...getCACertificates("system"), ...extra];
  return [...new Set(all.map((certificate) => certificate.trim()))];
}

function stampOf({ certificates }: Project): string {
  return certificates.join() + versionOf(certificates.map(realPath));
}
