// Asks a repository's remotes what they hold, after a command that may have fetched from them.
import { LIMITS } from "../../base/limits.ts";
import type { Permit } from "../../policy/decide.ts";
import type { Gate } from "../gate.ts";
import { gitFolderOf } from "../git/folder.ts";
import { ownGitFolders } from "../git/state.ts";
import type { InSandbox } from "../git/upstream.ts";
import type { Visitor } from "../network/visitor.ts";
import type { Footing } from "../projects.ts";
import { runLines, sh } from "./errand.ts";

/**
 * It reaches what the command was let reach, and nothing that a command could put in upstream's place:
 * a `commondir`, a folder in the private home or /tmp, or a server on the sandbox's own localhost.
 */
export function upstreamOf(gate: Gate, footing: Footing, permit: Permit, visitor: Visitor): InSandbox {
  return async (argv) => {
    const over = new AbortController();
    const [own = "", common = ""] = [gitFolderOf(permit.scope.root), ...ownGitFolders(permit.scope)];
    const lines = [sh`export GIT_DIR=${own} GIT_COMMON_DIR=${common} NO_PROXY= no_proxy=`, sh`${argv}`];
    const reach = {
      credential: gate.proxy.admit(visitor, over.signal),
      limitMs: LIMITS.dialMs,
      homeless: true,
    };
    const { ok, stdout } = await runLines(gate, footing, permit, lines, reach).finally(() => over.abort());
    return ok ? stdout : undefined;
  };
}
