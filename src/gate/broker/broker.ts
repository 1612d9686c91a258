// What the host does for git in the sandbox, with keys that the sandbox never sees.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { LIMITS } from "../../base/limits.ts";
import { decide } from "../../policy/decide.ts";
import type { Destination } from "../../policy/net-pattern.ts";
import { remotePlaceOf } from "../../policy/remote-url.ts";
import { Failure, messageOf } from "../../wire/result.ts";
import { failed } from "../failures.ts";
import type { Gate } from "../gate.ts";
import { asVariables, remoteUrlOf, settingsOf } from "../git/settings.ts";
import { type Caller, newId } from "../record/calls.ts";
import { serveFetch } from "./fetch.ts";
import { ownersShell, requireTrusted } from "./owner.ts";
import { signCommit, treeOf } from "./sign.ts";

/** A refusal is a `Failure`. */
export interface Broker {
  /** Takes a commit object, and gives its signature. */
  sign(request: IncomingMessage): Promise<string>;
  /** Gives what serves one of git's remote helpers, for fetching alone. */
  fetch(remote: string): Promise<(helper: Socket) => Promise<void>>;
}

interface Asker {
  note(text: string): void;
  consented(destination: Destination): Promise<void>;
}

const LOGIN_SETTINGS = String.raw`^(credential\.|http\.|core\.askpass$)`;
/** These are lists, and would otherwise hold each entry twice. */
const EMPTIED = ["credential.helper", "http.extraheader"].map((key) => ({ key, value: "" }));
const AGAIN = "The owner can run: interlock project add .";

export function brokerFor(gate: Gate, { project: name, agent }: Caller, asker: Asker): Broker {
  const caller = { project: name, agent };

  async function sign(request: IncomingMessage): Promise<string> {
    if (!(Number(request.headers["content-length"]) <= LIMITS.commitBytes))
      throw new Failure(
        "too_large",
        `A commit that is to be signed is at most ${LIMITS.commitBytes / 1024} KB.`,
      );
    const commit = await buffer(request);
    const { project, scope } = gate.projects.enter(caller);
    const verdict = decide(scope, [{ kind: "write", path: `${scope.root}/.git/index` }]);
    if (verdict.effect !== "allow") throw new Failure("not_authorized", verdict.reason);
    if (!project.signing)
      throw new Failure("not_authorized", `The host does not sign for this project. ${AGAIN}`);
    const tree = treeOf(commit);
    if (!tree)
      throw new Failure(
        "not_authorized",
        "The host signs commits, and nothing else. A tag is the owner's to sign.",
      );

    const call = { id: newId(), ...caller, tool: "sign" };
    const reason = "The owner lets the host sign this project's commits.";
    gate.calls.start(call, { effect: "allow", rule: null, reason, summary: `a commit of the tree ${tree}` });
    try {
      const signature = await signCommit(gate, project, scope.root, commit);
      gate.calls.finish(call, { code: "ok", text: "Signed." });
      return signature;
    } catch (error) {
      gate.calls.finish(call, failed(gate, error));
      throw error;
    }
  }

  async function fetch(remote: string): Promise<(helper: Socket) => Promise<void>> {
    const { project, scope } = gate.projects.enter(caller);
    const url = await remoteUrlOf(scope.root, scope.home, remote);
    const place = project.remotes[remote] === url ? remotePlaceOf(url) : undefined;
    if (!place)
      throw new Failure(
        "not_authorized",
        `The remote ${remote} is not where it was when the owner allowed fetching. ${AGAIN}`,
      );
    // The helper runs outside the repository, where the owner's settings for this folder would not apply.
    const settings = (await settingsOf(scope.root, scope.home, LOGIN_SETTINGS)).filter(
      ({ owners, key }) => owners || /^credential\.(.*\.)?(username|usehttppath)$/.test(key),
    );
    const programs = settings.filter(({ key }) => /(helper|askpass)$/.test(key)).map(({ value }) => value);
    requireTrusted(gate, place.ssh ? [project.sshCommand] : programs);
    const shell = { ...ownersShell(gate, project), ...asVariables([...EMPTIED, ...settings]) };
    await asker.consented(place.destination);
    return (helper) =>
      serveFetch(helper, place, shell, project.sshCommand)
        .catch((error: unknown) => {
          asker.note(messageOf(error).replace("\n", " "));
        })
        .finally(() => helper.resume().end());
  }

  const noting = <T>(work: Promise<T>): Promise<T> =>
    work.catch((error: unknown) => {
      asker.note(messageOf(error).replace("\n", " "));
      throw error;
    });
  return { sign: (request) => noting(sign(request)), fetch: (remote) => noting(fetch(remote)) };
}
