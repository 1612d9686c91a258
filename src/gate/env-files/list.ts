// The owner's view of a project's env files, and changes to what commands find in them.
import { basename } from "node:path";
import { shown } from "../../policy/paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { EnvFile, EnvFileView } from "../../wire/access.ts";
import type { Params } from "../../wire/api.ts";
import { OWNER, projectOf } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { pathsFrom } from "../changes/review.ts";
import { hiddenIn } from "../files/guards.ts";
import { realPath } from "../files/resolve.ts";
import type { Gate } from "../gate.ts";
import { changePolicy } from "../policy/change.ts";
import { otherDenial } from "./choices.ts";
import { ENV_NAME, readEnvFile } from "./entries.ts";
import type { Scope } from "../../policy/scope.ts";

/** With no choice it only lists. */
export async function chooseEnvFiles(
  gate: Gate,
  { paths, choice, ...where }: Params<"project.envFiles">,
): Promise<EnvFileView[]> {
  const place = gate.projects.find(where);
  const caller = { project: place, agent: OWNER };
  const before = gate.projects.enter(caller).scope;
  const names = pathsFrom(before.root, where.cwd, paths).map((path) =>
    nameOf(before, realPath(path), choice),
  );
  if (choice) {
    const name = projectOf(place);
    changePolicy(gate, name, `project env-file ${names.join(" ")} ${JSON.stringify(choice)}`, (edit) => {
      for (const file of names) edit.set(["projects", name, "envFiles", file], choice);
    });
  }
  const { project, scope, workspace } = gate.projects.enter(caller);
  const found = hiddenIn(scope, await workspace.tree().fresh()).filter((path) =>
    ENV_NAME.test(basename(path)),
  );
  const all = new Set([...Object.keys(project.envFiles), ...found.map((path) => shown(scope, path))]);
  return (names.length > 0 ? names : [...all].toSorted()).map((id) => ({
    id,
    choice: project.envFiles[id] ?? "stand-in",
  }));
}

function nameOf(scope: Scope, path: string, choice: EnvFile | undefined): string {
  const name = shown(scope, path);
  if (!isWithin(scope.root, path))
    throw new Failure(
      "invalid_input",
      `${path} is outside the project.\nName a file in it; for a link, put a copy in its place.`,
    );
  if (choice === undefined || choice === "stand-in") return name;
  const entries = readEnvFile(scope.root, name)?.entries;
  if (!entries)
    throw new Failure(
      "not_found",
      `${name} is no env file that can be read.\nSee: interlock project env-file`,
    );
  const denial = otherDenial(scope, path);
  if (denial) throw new Failure("not_authorized", `${denial}\nRemove that rule first.`);
  const keys = entries.map(({ key }) => key);
  const missing = choice === "masked" ? undefined : choice.keys.find((key) => !keys.includes(key));
  if (missing !== undefined)
    throw new Failure(
      "not_found",
      `${name} has no key ${missing}.\nChoose from: ${[...new Set(keys)].join(", ")}`,
    );
  return name;
}
