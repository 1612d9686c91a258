// What commands find in each env file, by the owner's choice. File tools are denied all of them.
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { decide } from "../../policy/decide.ts";
import type { Finding } from "../../policy/finding.ts";
import type { Scope } from "../../policy/scope.ts";
import { statOf } from "../files/resolve.ts";
import type { Footing } from "../projects.ts";
import type { Kit } from "../sandbox/kit.ts";
import type { Mount } from "../sandbox/sandbox.ts";
import { type Entry, readEnvFile } from "./entries.ts";
import { type Mask, maskerOf, maskingsOf } from "./mask.ts";

/** They are read once, so that what a command finds and what is masked in its output agree. */
export interface EnvFiles {
  mask: (() => Mask) | undefined;
  /** The same mounts, each env file with what the owner chose for it. */
  shownIn(mounts: Mount[], kit: Kit): Mount[];
  notes: string[];
}

const HEADING = "# Interlock stand-in, with the keys that the owner chose. It is read-only.\n";

let last: { key: string; masker: () => Mask } | undefined;

export function envFilesOf({ project, scope }: Footing): EnvFiles {
  const contents = new Map<string, Buffer | string>();
  const masked: Entry[] = [];
  const notes: string[] = [];
  for (const [name, choice] of Object.entries(project.envFiles)) {
    const path = join(scope.root, name);
    if (choice === "stand-in" || !statOf(path)) continue;
    const file = readEnvFile(scope.root, name);
    if (!file)
      notes.push(`${name} stays hidden: it is no text file of up to ${LIMITS.settingsBytes / 1024} KB.`);
    if (file && choice === "masked") masked.push(...file.entries);
    if (file && !otherDenial(scope, path))
      contents.set(path, choice === "masked" ? file.bytes : withKeys(file.entries, choice.keys));
  }

  function shown(mount: Mount, kit: Kit): Mount {
    const content = mount.access === "hidden" ? contents.get(mount.path) : undefined;
    if (typeof content !== "string") return content ? { ...mount, standIn: kit.file(content) } : mount;
    // Without a stand-in, git could commit it. With one of another size, git would call it changed.
    const size = mount.standIn === undefined ? undefined : statOf(mount.standIn)?.size;
    return size === undefined ? mount : { ...mount, standIn: kit.file(fitted(content, size)) };
  }
  return {
    mask: maskerFor(masked),
    shownIn: (mounts, kit) => mounts.map((mount) => shown(mount, kit)),
    notes,
  };
}

/** The choice lifts the built-in rules on env files, and no other. Gives the reason of one that still holds. */
export function otherDenial(scope: Scope, path: string): string | undefined {
  const { findings } = decide(scope, [{ kind: "read", path }]);
  const lifted = ({ ruleId, rule }: Finding): boolean =>
    ruleId === undefined && /^read\(\.(env|\/)/.test(rule ?? "");
  return findings.find((finding) => finding.effect !== "allow" && !lifted(finding))?.reason;
}

function withKeys(entries: Entry[], keys: string[]): string {
  return entries
    .flatMap(({ key, lead, written }) => (keys.includes(key) ? `${lead}${written}\n` : []))
    .join("");
}

function fitted(text: string, size: number): Buffer {
  const fits = Buffer.byteLength(HEADING + text) <= size || Buffer.byteLength(text) > size + 1;
  const bytes = Buffer.from(fits ? HEADING + text : text.trimEnd());
  return Buffer.concat([bytes, Buffer.alloc(Math.max(0, size - bytes.length), "\n")]);
}

function maskerFor(entries: Entry[]): (() => Mask) | undefined {
  if (entries.every(({ value }) => value === "")) return undefined;
  const key = JSON.stringify(entries);
  if (last?.key !== key) last = { key, masker: maskerOf(maskingsOf(entries)) };
  return last.masker;
}
