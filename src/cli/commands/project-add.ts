import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { Grant, Params, ProjectView } from "../../wire/api.ts";
import { GRANTS, PROFILE_FILE, TOPICS } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { onTerminal } from "../confirm.ts";
import { withHost } from "../host.ts";
import { define, type InProject, listFrom, projectOption, where } from "../options.ts";
import { type Json, jsonOption, print, report, say, warn } from "../print.ts";
import { offer, ownShell } from "../proposal.ts";

type Topic = (typeof TOPICS)[number];
type Adding = Json & { name?: string; grant?: Grant[]; yes?: boolean; skip?: Topic[] };

export function addProjectAdd(project: Command): void {
  define(
    project,
    "add <path>",
    "add a folder, and propose what agents need to work in it; run it again to refresh that",
    "project add .",
    "project add . --yes --skip terminal,remotes",
  )
    .option("--name <name>", "by default, the folder's name")
    .option(
      "--grant <grants>",
      `the whole set, from ${GRANTS.join(", ")} (default: read,write)`,
      listFrom(GRANTS, "grants"),
    )
    .option("-y, --yes", "apply the proposal without asking, but for a team's profile")
    .option("--skip <topics>", `leave out some of ${TOPICS.join(", ")}`, listFrom(TOPICS, "topics"))
    .addOption(jsonOption())
    .action(add);

  define(
    project,
    "profile",
    `look at the team's ${PROFILE_FILE}, or at what has changed in it, and accept it`,
    "project profile",
    "project profile --print",
  )
    .option("--accept <digest>", "accept it without asking, if it has this digest", digestIn)
    .option("--print", "print this project's own settings as a profile")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(profile);
}

export function describeProject({ name, path, grants }: ProjectView): string {
  return `${name} (${visible(path)}), with ${grants.join(", ") || "no grants"}.`;
}

function add(path: string, { name, grant, yes, skip = [], json }: Adding): Promise<void> {
  return withHost(async (call) => {
    const params = {
      path: resolve(path),
      name,
      grants: grant,
      searchPath: process.env["PATH"] ?? "",
      proxy: proxyOfShell(),
      shell: ownShell(),
    };
    const added = await call("project.add", params);
    if (!json) print(`Added ${describeProject(added)}`);
    added.warnings.forEach(warn);

    // Grants that are named are the whole set. A profile is accepted whole, and only by someone who has seen it.
    const left: Topic[] = [
      ...skip,
      ...(grant ? (["commit", "terminal", "profile"] as const) : []),
      ...(yes || skip.length > 0 ? (["profile"] as const) : []),
    ];
    const place = { project: added.name, cwd: process.cwd() };
    const topics = TOPICS.filter((topic) => !left.includes(topic));
    const proposal = await offer(call, { where: place, topics, json, agrees: () => yes });
    const now = await call("project.find", place);
    report({ json }, { ...added, ...now, proposal }, () => []);
    if (json) return;
    if (proposal.applied) say(`Applied. ${now.name} has ${now.grants.join(", ")}.`);
    else if (proposal.changes.length > 0)
      say(
        `Not applied. To take ${onTerminal() ? "a part of it, run this again with --skip TOPIC" : "it, run this again with --yes"}.`,
      );
    if (proposal.toolchains.length > 0)
      say(`Toolchains that commands see, read-only: ${proposal.toolchains.join(", ")}.`);
    if (now.newProfile && !proposal.profile)
      say(`The team proposes more. See: interlock project profile --project ${now.name}`);
    say(`Next: interlock connect claude --project ${added.name}`);
  });
}

function profile({
  accept,
  json,
  ...options
}: Json & InProject & { accept?: string; print?: boolean }): Promise<void> {
  return withHost(async (call) => {
    if (options.print) return print((await call("project.profile", where(options))).trimEnd());
    const proposal = await offer(call, {
      where: where(options),
      topics: ["profile"],
      json,
      agrees({ profile: found }) {
        if (accept === undefined || accept === found?.digest) return accept === undefined ? undefined : true;
        throw new Failure(
          "conflict",
          `The profile's digest is ${found?.digest}, so it was not accepted.\nRead it again.`,
        );
      },
    });
    report({ json }, proposal, () => []);
    if (accept !== undefined && !proposal.applied && proposal.accepted !== accept)
      throw new Failure(
        "not_found",
        `There is no profile with that digest in ${PROFILE_FILE}.\nSee: interlock project profile`,
      );
    if (proposal.notes.length > 0) process.exitCode = 1;
    else if (proposal.applied) say("Accepted.");
    else if (proposal.profile)
      say(`Not accepted. To accept it: interlock project profile --accept ${proposal.profile.digest}`);
    else
      say(
        `Nothing is new in ${PROFILE_FILE}, or there is none. To start one: interlock project profile --print`,
      );
  });
}

function digestIn(text: string): string {
  if (!/^[\da-f]+$/i.test(text)) throw new InvalidArgumentError("Give the digest that this command shows.");
  return text.toLowerCase();
}

function proxyOfShell(): Params<"project.add">["proxy"] {
  const variable = (name: string): string | undefined =>
    process.env[name] || process.env[name.toUpperCase()] || undefined;
  const address = (name: string): string | undefined => {
    const url = (variable(name) ?? variable("all_proxy"))?.replace(/^(?!\w+:\/\/)/, "http://");
    if (url === undefined || /^https?:/.test(url)) return url;
    warn(`The ${name} of this shell is not an HTTP proxy, so it is not used.`);
    return undefined;
  };
  return { http: address("http_proxy"), https: address("https_proxy"), except: variable("no_proxy") };
}
