// The readable files that commands find in place of hidden ones.
import { hash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  truncateSync,
  writeFileSync,
  chmodSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { onDisk } from "../files/names.ts";

const TEXT = `# Interlock stand-in. The real file is hidden from agents, and this one is read-only.
# The owner can give commands a variable with: interlock project env NAME=VALUE
`;
/** Beyond this, a stand-in is a hole that takes no room. */
const MOST_WRITTEN = 64 * 1024;

export interface Likeness {
  /** Empty for a hidden file. For a file in a hidden folder, its path from there, with a leading `/`. */
  path: string;
  size: number;
  executable: boolean;
}

export const ENV_FILE: Likeness = { path: "", size: TEXT.length, executable: false };

/** A file, or a folder of files, in `support`. It is named by its content, so it never changes under a command. */
export function standInFor(support: string, files: readonly Likeness[]): string {
  const kept = join(support, hash("sha256", JSON.stringify(files)).slice(0, 20));
  if (!existsSync(kept)) {
    const draft = mkdtempSync(`${kept}-`);
    for (const { path, size, executable } of files) {
      const name = join(draft, `stand-in${path}`);
      mkdirSync(onDisk(dirname(name)), { recursive: true });
      writeFileSync(onDisk(name), TEXT.padEnd(Math.min(size, MOST_WRITTEN), "\n"));
      truncateSync(onDisk(name), size);
      chmodSync(onDisk(name), executable ? 0o500 : 0o400);
    }
    renameSync(draft, kept);
  }
  return join(kept, "stand-in");
}
