// The owner's changes to a project's registries.
import { addressOf, destinationIn, isLoopbackName } from "../../policy/net-pattern.ts";
import type { Registry, RegistryView } from "../../wire/access.ts";
import type { Params } from "../../wire/api.ts";
import { projectOf } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import { knownAddresses } from "../network/route.ts";
import { changePolicy } from "../policy/change.ts";
import { saveRules } from "../policy/rules.ts";
import { projectIn } from "../projects.ts";
import { tokenPlace, tokenRow } from "./front.ts";

export function listRegistries(gate: Gate, where: Params<"registry.list">): RegistryView[] {
  const name = projectOf(gate.projects.find(where));
  return projectIn(gate.policy.current(), name)
    .registries.map((registry) => viewOf(gate, name, registry))
    .toReversed();
}

export async function addRegistry(
  gate: Gate,
  { registry, token, ...where }: Params<"registry.add">,
): Promise<RegistryView> {
  const name = projectOf(gate.projects.find(where));
  const at = destinationIn(registry.url);
  if (token !== undefined && registry.url.startsWith("http:") && !isLoopbackName(at?.host ?? ""))
    throw new Failure(
      "invalid_input",
      "The token would cross the network in the clear.\nUse the registry's https URL.",
    );
  if (token !== undefined)
    await gate.secrets.put(tokenPlace(name, registry), authorizationFor(registry, token));
  saveRules(gate, name, [
    { effect: "allow", pattern: `net(${addressOfRegistry(registry.url)})`, except: [] },
  ]);
  keep(gate, name, `registry add ${registry.url}`, (all) => withRegistries(all, [registry]));
  return viewOf(gate, name, registry);
}

export function removeRegistry(gate: Gate, { url, ...where }: Params<"registry.remove">): RegistryView[] {
  const isNamed = (registry: Registry): boolean => registry.url.replace(/\/$/, "") === url.replace(/\/$/, "");
  const removed = listRegistries(gate, where).filter(isNamed);
  if (removed.length === 0)
    throw new Failure("not_found", `There is no registry ${url}.\nSee: interlock registry list`);
  keep(gate, projectOf(gate.projects.find(where)), `registry rm ${url}`, (all) =>
    all.filter((each) => !isNamed(each)),
  );
  return removed;
}

/** A tool has one registry of each name. */
export function withRegistries(known: Registry[], added: Registry[]): Registry[] {
  return [...new Map([...known, ...added].map((registry) => [idOf(registry), registry])).values()];
}

/** What a rule has to name. A port on this machine is reached with no proxy, so it is always named. */
export function addressOfRegistry(url: string): string {
  const at = destinationIn(url);
  if (!at) throw new Failure("invalid_input", `${url} names no host.\nGive the registry's whole URL.`);
  return [80, 443].includes(at.port) && !knownAddresses(at.host) ? at.host : addressOf(at);
}

export function forgetUnusedTokens(gate: Gate, name: string): void {
  const { registries = [] } = gate.policy.current().projects.get(name) ?? {};
  gate.secrets.clear(
    tokenRow(name),
    registries.map((registry) => tokenPlace(name, registry).field),
  );
}

function keep(gate: Gate, name: string, summary: string, change: (all: Registry[]) => Registry[]): void {
  const registries = change(projectIn(gate.policy.current(), name).registries);
  changePolicy(gate, name, summary, (edit) => edit.set(["projects", name, "registries"], registries));
  forgetUnusedTokens(gate, name);
}

/** As each tool sends it. `USER:PASSWORD` is a login. */
function authorizationFor({ tool }: Registry, token: string): string {
  if (!/^[ -~]+$/.test(token) || /^\*{8}/.test(token))
    throw new Failure(
      "invalid_input",
      "That is no token: one is a single line of plain characters, and no mask.\nPipe in the token itself.",
    );
  if (tool === "cargo") return token;
  if (token.includes(":")) return `Basic ${btoa(token)}`;
  return tool === "pip" || tool === "uv" ? `Basic ${btoa(`__token__:${token}`)}` : `Bearer ${token}`;
}

function idOf({ tool, name, url }: Registry): string {
  return `${tool} ${name ?? url}`;
}

function viewOf(gate: Gate, project: string, registry: Registry): RegistryView {
  return { id: idOf(registry), ...registry, token: gate.secrets.has(tokenPlace(project, registry)) };
}
