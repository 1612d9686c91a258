// What commands find in each env file, by the owner's choice. File tools are denied all of them.
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { decide } from "../../policy/decide.ts";
import type { Finding } from "../../policy/finding.ts";
import type { Scope } from "../../policy/scope.ts";
import { someOf } from "../changes/describe.ts";
import { statOf } from "../files/resolve.ts";
import type { Footing } from "../projects.ts";
import type { Kit } from "../sandbox/kit.ts";
import type { Mount } from "../sandbox/sandbox.ts";
import { type EnvText, readEnvFile } from "./entries.ts";
import { harmlessIn } from "./harmless.ts";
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
  const contents = new Map<string, { text: string; whole?: Buffer }>();
  const masked: EnvText[] = [];
  const notes: string[] = [];
  for (const [name, choice] of Object.entries(project.envFiles)) {
    const path = join(scope.root, name);
    if (choice === "stand-in" || !statOf(path)) continue;
    const file = readEnvFile(scope.root, name);
    if (!file)
      notes.push(`${name} stays hidden: it is no text file of up to ${LIMITS.settingsBytes / 1024} KB.`);
    if (file && choice === "masked") masked.push(file);
    if (!file || otherDenial(scope, path)) continue;
    if (choice === "masked") contents.set(path, { text: file.bare, whole: file.bytes });
    else {
      const open = choice.whileHarmless ? harmlessIn(file.entries, choice.samples ?? {}).keys : choice.keys;
      const { shown: chosen = [], held = [] } = Object.groupBy(
        file.entries.filter(({ key }) => choice.keys.includes(key)),
        ({ key }) => (open.includes(key) ? "shown" : "held"),
      );
      contents.set(path, {
        text: HEADING + chosen.map(({ lead, written }) => `${lead}${written}\n`).join(""),
      });
      if (held.length > 0)
        notes.push(
          `${name} no longer shows ${someOf(held.map(({ key }) => key))}, which may now hold a secret. The owner can choose with: interlock project env-file`,
        );
    }
  }

  function shown(mount: Mount, kit: Kit): Mount {
    const content = mount.access === "hidden" ? contents.get(mount.path) : undefined;
    if (!content) return mount;
    // Where there is no stand-in, git would commit one. The file itself is all that it can be shown.
    const size = mount.standIn === undefined ? undefined : statOf(mount.standIn)?.size;
    const bytes = size === undefined ? content.whole : fitted(content.text, size);
    return bytes ? { ...mount, standIn: kit.file(bytes) } : mount;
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

/** Git calls a tracked file changed, without looking inside, unless it has the size that git knows. */
function fitted(text: string, size: number): Buffer {
  const forms = [text, text.replace(HEADING, ""), text.replace(HEADING, "").trimEnd()].map((form) =>
    Buffer.from(form),
  );
  const bytes = forms.find(({ length }) => length <= size) ?? Buffer.from(text);
  const room = size - bytes.length;
  return room > 0 ? Buffer.concat([bytes, Buffer.from(`${"\n".padEnd(room - 1)}\n`.slice(0, room))]) : bytes;
}

function maskerFor(files: EnvText[]): (() => Mask) | undefined {
  if (files.length === 0) return undefined;
  const [entries, strays] = [files.flatMap((file) => file.entries), files.flatMap((file) => file.strays)];
  const key = JSON.stringify([entries, strays]);
  if (last?.key !== key) last = { key, masker: maskerOf(maskingsOf(entries, strays)) };
  return last.masker;
}
