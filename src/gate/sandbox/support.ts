// The support folder holds what the host makes for all of a project's commands to read.
// Each entry is named by its content, so a running command's files never change under it.
import { hash } from "node:crypto";
import { existsSync, mkdtempSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../base/replace-file.ts";
import { onDisk } from "../files/names.ts";

/** Returns its name. */
export function keepFile(support: string, text: string): string {
  const name = nameFor(text);
  if (!existsSync(join(support, name))) replaceFile(join(support, name), onDisk(text), 0o400);
  return name;
}

/** Returns the name of a folder that holds them. */
export function keepPrograms(support: string, programs: Record<string, string>): string {
  return keepFolder(support, programs, (draft) => {
    for (const [name, text] of Object.entries(programs))
      writeFileSync(join(draft, name), text, { mode: 0o500 });
  });
}

export function keepFolder(support: string, content: object, fill: (draft: string) => void): string {
  const name = nameFor(JSON.stringify(content));
  if (!existsSync(join(support, name))) {
    const draft = mkdtempSync(join(support, `${name}-`));
    fill(draft);
    renameSync(draft, join(support, name));
  }
  return name;
}

function nameFor(text: string): string {
  return hash("sha256", text).slice(0, 20);
}
