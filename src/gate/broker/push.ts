import type { ShellLine } from "../../policy/shell/line.ts";
import { Failure } from "../../wire/result.ts";
import type { Footing } from "../projects.ts";

export const NO_PUSH =
  "The host fetches with the owner's credentials, and does nothing else with them.\nTo push, call run with outside: true.";

/** A push that is sure to meet the broker can only fail, so the owner is not asked about it. */
export function refuseBrokeredPush({ project: { remotes }, scope }: Footing, { calls }: ShellLine): void {
  const meetsBroker = calls.some(({ words: [program, verb, ...rest], folders: [folder] }) => {
    if (program !== "git" || verb !== "push" || folder !== scope.root) return false;
    const [remote = "origin"] = rest.filter((word) => !word?.startsWith("-")).map((word) => word ?? "");
    return Object.hasOwn(remotes, remote);
  });
  if (meetsBroker) throw new Failure("not_authorized", NO_PUSH);
}
