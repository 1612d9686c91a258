// Brings the ports and sockets that a command's rules name into its sandbox.
import { LIMITS } from "../../base/limits.ts";
import { decide } from "../../policy/decide.ts";
import { addressOf, type Destination, isSocket } from "../../policy/net-pattern.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Scope } from "../../policy/scope.ts";
import { guardOver } from "../files/guards.ts";
import { statOf } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import type { Caller } from "../record/calls.ts";
import type { Kit } from "../sandbox/kit.ts";
import { SUPPORT_INSIDE } from "../sandbox/profile.ts";
import type { Layout, Overlay } from "../sandbox/sandbox.ts";
import type { Workspace } from "../workspace.ts";
import { stepTo } from "./clearance.ts";
import type { Forwards } from "./forwards.ts";
import type { Guest } from "./guests.ts";
import { resolverFiles } from "./resolver-files.ts";
import { knownAddresses } from "./route.ts";

const named = new WeakMap<Scope, Destination[]>();

/** Those that a rule names outright, and that none denies. */
export function servicesOf(scope: Scope): Destination[] {
  const known = named.get(scope);
  if (known) return known;
  const all = scope.rules.net.flatMap(({ effect, names: host, port }) =>
    effect !== "deny" && host !== undefined && port !== undefined ? { host, port } : [],
  );
  const distinct = [...new Map(all.map((each) => [addressOf(each), each])).values()];
  const open = distinct.filter((each) => decide(scope, [stepTo(each)]).effect !== "deny");
  named.set(scope, open);
  return open;
}

/** The ports, which all of a project's commands share. Returns what to tell of those that could not be opened. */
export async function forwardPorts(
  gate: Gate,
  { project, agent }: Caller,
  scope: Scope,
  forwards: Forwards,
): Promise<string[]> {
  const wantedBy = (each: string): Destination[] =>
    portsOf(each === agent ? scope : gate.projects.enter({ project, agent: each }).scope);
  const beyond = servicesOf(scope).length > LIMITS.forwards;
  return [
    ...(await forwards.keep(agent, wantedBy)),
    ...(beyond ? [`Only the first ${LIMITS.forwards} ports and sockets that rules name are forwarded.`] : []),
  ];
}

/** What one command needs besides: its own end of each socket, and the way to the name server. */
export function serviceOverlays(
  scope: Scope,
  { site, forwards }: Workspace,
  { mounts, system }: Layout,
  kit: Kit,
  guest: Guest,
): Overlay[] {
  const shown = [...system, "/proc", "/dev", SUPPORT_INSIDE];
  const paths = servicesOf(scope)
    .slice(0, LIMITS.forwards)
    .filter(({ host }) => isSocket(host));
  const others = [
    ...shown,
    site.home,
    "/tmp",
    "/var/run",
    ...mounts.map(({ path }) => path),
    ...paths.map(({ host }) => host),
  ];
  // Nothing can be mounted where the machine's own files show, and a socket there needs no forwarding.
  const hasRoom = (path: string): boolean =>
    !guardOver(mounts, path) && !shown.some((folder) => isWithin(folder, path));
  const isFolder = (path: string): boolean =>
    statOf(path)?.isDirectory() === true || others.some((other) => other.startsWith(`${path}/`));
  const sockets = paths
    .filter(({ host }) => hasRoom(host) && !isFolder(host))
    .flatMap((destination) => {
      const source = kit.socket((socket) => forwards?.guests.take(socket, destination, guest));
      const names = new Set([destination.host, destination.host.replace(/^\/run\//, "/var/run/")]);
      return [...names].map((path) => ({ path, source }));
    });
  const files = forwards ? resolverFiles(scope, forwards.aliases, site.support) : [];
  return [...sockets, ...files.filter(({ path }) => statOf(path) ?? hasRoom(path))];
}

/** `localhost:5432` serves 127.0.0.1 too, so a second rule for that is left out. */
function portsOf(scope: Scope): Destination[] {
  const ports = servicesOf(scope)
    .slice(0, LIMITS.forwards)
    .filter(({ host }) => !isSocket(host));
  const isCovered = ({ host, port }: Destination): boolean =>
    host !== "localhost" &&
    /^(127\.0\.0\.1|::1)$/.test(knownAddresses(host)?.[0] ?? "") &&
    ports.some((other) => other.host === "localhost" && other.port === port);
  return ports.filter((each) => !isCovered(each));
}
