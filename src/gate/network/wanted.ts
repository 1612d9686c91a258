// Tells which service a failed command was after, and the rule that would open it. It goes by what was printed.
import { decide } from "../../policy/decide.ts";
import { addressOf } from "../../policy/net-pattern.ts";
import type { NetStep } from "../../policy/rule.ts";
import { allowing, type Scope } from "../../policy/scope.ts";
import { amountsToRoot } from "../../policy/services.ts";
import { tried } from "../../wire/result.ts";
import { Aliases } from "./aliases.ts";
import { connectionTo } from "./clearance.ts";
import { servicesOf } from "./services.ts";

const REFUSED =
  /connection (to \S+ )?refused|ECONNREFUSED|(could ?n.t|can.t|could not|failed to|unable to) connect|can.t reach database|connect call failed|no response/i;
const OFFLINE =
  /network is unreachable|ENETUNREACH|could not (resolve|translate host)|failure in name resolution|EAI_AGAIN|ENOTFOUND|UnknownHost/i;
const ABSENT = /no such file|ENOENT/i;
const MACHINES_OWN = /docker daemon|failed to connect to bus/i;

const HOST = String.raw`(?<host>[a-z\d][\w.-]{0,252}|\[?::1\]?)`;
const PORT = String.raw`(?<port>\d{1,5})\b(?!:\d)`;
/** As libpq, curl and ssh, bash, Python, and most others write it. */
const ADDRESSES = [
  String.raw`server at "${HOST}"(?: \([^)]{1,50}\))?, port ${PORT}`,
  String.raw`(?:to|host) ${HOST} port ${PORT}`,
  String.raw`/dev/tcp/${HOST}/${PORT}`,
  String.raw`'${HOST}', (?:port=)?${PORT}`,
  String.raw`(?<![\w./-])${HOST}(?:/[\d.:]{1,40})?\x60?:\x60?${PORT}`,
].map((source) => new RegExp(source, "gi"));
const SOCKET = /(?<![\w.])\/(?!\/)[\w./-]{1,200}(?:\.sock(?:et)?|\.s\.PGSQL\.\d+)\b/;
const SOURCE_FILE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|php|exs?|c|cc|cpp)$/;
const LINE_CHARS = 500;
const MOST_LINES = 20;

export function wantedServices(scope: Scope, output: string, aliases = new Aliases()): string[] {
  const lines = output
    .split("\n")
    .map((line) => line.slice(0, LINE_CHARS))
    .filter((line) => REFUSED.test(line) || OFFLINE.test(line) || (ABSENT.test(line) && SOCKET.test(line)))
    .slice(0, MOST_LINES);
  const steps = lines.flatMap((line) => tried(() => connectionTo(addressIn(line, aliases))) ?? []);
  const web = ({ port, local }: NetStep): boolean => !local && (port === 80 || port === 443);
  if (steps.some((step) => !web(step)))
    return steps.flatMap((step) => (web(step) ? [] : adviceOn(scope, step)));

  if (MACHINES_OWN.test(output)) return [GO_OUTSIDE];
  if (OFFLINE.test(output))
    return [
      "Commands reach the web by a domain's name, and the owner is asked about each new one. For anything else, call access with HOST:PORT, which asks for the rule net(HOST:PORT).",
    ];
  return /refused/i.test(lines.join()) ? [notTheOwners(scope, "localhost:PORT")] : [];
}

const GO_OUTSIDE =
  "The machine's own services are out of the sandbox's reach. To ask for them, call run with outside: true.";

function addressIn(line: string, aliases: Aliases): string {
  const found = ADDRESSES.flatMap((shape) => Array.from(line.matchAll(shape), ({ groups }) => groups)).find(
    (each) => /^localhost$|[.:]/.test(each?.["host"] ?? "") && !SOURCE_FILE.test(each?.["host"] ?? ""),
  );
  const host = aliases.hostAt(found?.["host"] ?? "");
  return SOCKET.exec(line)?.[0] ?? (host ? `${host}:${found?.["port"]}` : "");
}

/** It says the same whether or not the service exists, so that it tells nothing about the machine. */
function adviceOn(scope: Scope, step: NetStep): string[] {
  const address = addressOf(step);
  if (servicesOf(scope).some((each) => addressOf(each) === address) && process.platform !== "darwin")
    return [];
  if (amountsToRoot(step)) return [GO_OUTSIDE];
  const { effect, reason } = decide(allowing(scope, [`net(${address})`]), [step]);
  if (effect === "deny") return [reason];
  return [
    step.host === "localhost"
      ? notTheOwners(scope, address)
      : `Commands cannot reach ${address}. ${howToOpen(scope, address)}`,
  ];
}

function notTheOwners(scope: Scope, address: string): string {
  return `localhost in the sandbox is not the owner's. A server of your own needs run with background: true. ${howToOpen(scope, address)}`;
}

function howToOpen({ project }: Scope, address: string): string {
  if (process.platform === "darwin") return "On macOS no port is forwarded; call run with outside: true.";
  return `For the owner's, call access with ${JSON.stringify({ to: address })} and a reason, or they can run: interlock rule add allow 'net(${address})' --project ${project}`;
}
