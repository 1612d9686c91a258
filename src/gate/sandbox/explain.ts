// Tells when a failure was the sandbox's doing. It goes by what the command printed, so it can miss.
import { basename, resolve } from "node:path";
import { decide } from "../../policy/decide.ts";
import { shown } from "../../policy/paths.ts";
import { isWithin } from "../../policy/path-pattern.ts";
import type { Project } from "../../policy/schema.ts";
import type { Scope } from "../../policy/scope.ts";
import { guardOver } from "../files/guards.ts";
import type { Aliases } from "../network/aliases.ts";
import { wantedServices } from "../network/wanted.ts";
import type { Layout } from "./sandbox.ts";

export interface Aftermath {
  scope: Scope;
  project: Project;
  aliases: Aliases | undefined;
  layout: Layout;
  cwd: string;
  output: string;
  failed: boolean;
  /** Whether it plainly runs git that writes. Some of that fails without a word. */
  writesGit: boolean;
}

const READ_ONLY = /read-only file system|EROFS|resource busy|EBUSY|operation not permitted/i;
const UNREADABLE = /permission denied|EACCES|operation not permitted/i;
const ABSENT = /no such file|ENOENT|operation not permitted/i;
const UNSIGNED = /failed to sign the data|failed to write commit object/;
const NO_LOGIN = /could not read (Username|from remote repository)/i;
const OWN_SANDBOX = /No usable sandbox|without --no-sandbox|SUID sandbox helper|Chromium sandboxing failed/;
/** Chromium says so whenever /proc is read-only. */
const HARMLESS = /adjust OOM score/;
const HOOK_INSTALL = /\.git\/hooks\b|\/run\/interlock\//;
const MOST_NOTES = 3;

export function explain(aftermath: Aftermath): string[] {
  const { scope, output, failed } = aftermath;
  const lines = (sign: RegExp): string[] =>
    output
      .split("\n")
      .filter((line) => sign.test(line) && !HARMLESS.test(line))
      .slice(0, 20);
  const services = failed ? wantedServices(scope, output, aftermath.aliases) : [];
  const notes = [
    ...lines(READ_ONLY).flatMap((line) => readOnly(aftermath, line)),
    ...lines(UNREADABLE).flatMap((line) => unreadable(aftermath, line)),
    ...(failed && services.length === 0 ? lines(ABSENT).flatMap((line) => unseen(aftermath, line)) : []),
  ];
  if (failed && notes.length === 0 && aftermath.writesGit && !scope.grants.includes("commit"))
    notes.push(decide(scope, [{ kind: "write", path: `${scope.root}/.git/index` }]).reason);
  if (failed) notes.push(...wantedKeys(aftermath));
  return [...new Set([...services, ...notes])].slice(0, MOST_NOTES);
}

function wantedKeys({ project, scope, output }: Aftermath): string[] {
  const mend = `interlock project add ${scope.root}`;
  return [
    ...(UNSIGNED.test(output) && !project.signing
      ? [
          `The owner signs commits, and the key is out of reach. Do not commit unsigned; the owner can let the host sign with: ${mend}`,
        ]
      : []),
    ...(NO_LOGIN.test(output)
      ? [
          `The owner's git credentials are out of reach, and the host fetches only from the remotes that they agree to in: ${mend}`,
        ]
      : []),
    ...(OWN_SANDBOX.test(output)
      ? ["Chromium cannot start a sandbox of its own inside this one. Pass --no-sandbox."]
      : []),
  ];
}

function readOnly({ scope, layout, cwd }: Aftermath, line: string): string[] {
  if (HOOK_INSTALL.test(line))
    return [
      "Git's hooks are the owner's to install. Those of husky and lefthook run in the sandbox all the same.",
    ];
  const guarded = pathsIn(line, cwd).flatMap((path) => {
    const mount = guardOver(layout.mounts, path);
    return mount && mount.access !== "write" ? [{ path, mount }] : [];
  });
  // Every word of the line is tried as a path, so the most specific mount is the likeliest cause.
  const [found] = guarded.toSorted((a, b) => b.mount.path.length - a.mount.path.length);
  if (!found) {
    const [held] = pathsIn(line, cwd).flatMap((path) =>
      layout.mounts.filter(
        (mount) => path !== scope.root && isWithin(scope.root, path) && isWithin(path, mount.path),
      ),
    );
    if (held)
      return [
        `A folder above ${shown(scope, held.path)} cannot be moved or removed, because that is guarded. Move the other files one by one.`,
      ];
    if (!/read-only|EROFS/i.test(line)) return [];
    return [
      `Only the project, $HOME and $TMPDIR are writable. For another place, the owner can run: interlock rule add allow 'write(PATH)' --project ${scope.project}`,
    ];
  }
  const { path, mount } = found;
  const target =
    mount.path === scope.root ? `${scope.root}/` : path === mount.path && mount.folder ? `${path}/` : path;
  const verdict = decide(scope, [{ kind: "write", path: target }]);
  if (verdict.effect === "deny") return [verdict.reason];
  return [
    `${shown(scope, mount.path)} is protected, so commands cannot change it and may have done only part of their work. Use the write or edit tool, which asks the owner.`,
  ];
}

function unreadable({ scope, layout }: Aftermath, line: string): string[] {
  const named = layout.mounts.filter(
    ({ access, path }) => access === "hidden" && line.includes(basename(path)),
  );
  return named.flatMap(({ path, folder }) => {
    const { effect, reason } = decide(scope, [{ kind: "read", path: folder ? `${path}/…` : path }]);
    return effect === "allow"
      ? []
      : [`${reason} Commands cannot read it either; go on without it, or ask the owner.`];
  });
}

/** It says the same whether or not the path exists, so that it tells nothing about the machine. */
function unseen({ scope, layout, cwd }: Aftermath, line: string): string[] {
  const visible = (path: string): boolean =>
    guardOver(layout.mounts, path) !== undefined ||
    [...layout.system, "/proc", "/dev"].some((folder) => isWithin(folder, path));
  const outside = pathsIn(line, cwd).find((path) => !visible(path));
  if (outside === undefined) return [];
  return [
    `${outside} is outside the project. Commands see only the project, system folders and a private $HOME and /tmp. If the owner's copy is needed, the owner can run: interlock rule add allow 'read(PATH)' --project ${scope.project}`,
  ];
}

function pathsIn(line: string, cwd: string): string[] {
  return (line.match(/[^\s'"‘’`:,()]+/g) ?? []).slice(0, 50).map((word) => resolve(cwd, word));
}
