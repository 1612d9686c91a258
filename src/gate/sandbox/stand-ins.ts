// The readable files that commands find in place of hidden ones.
import { chmodSync, mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onDisk } from "../files/names.ts";
import { keepFolder } from "./support.ts";

const TEXT = `# Interlock stand-in. The real file is hidden from agents, and this one is read-only.
# The owner can give commands some of its keys, or all: interlock project env-file --help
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

/** A file, or a folder of files, in `support`. */
export function standInFor(support: string, files: readonly Likeness[]): string {
  const kept = keepFolder(support, files, (draft) => {
    for (const { path, size, executable } of files) {
      const name = join(draft, `stand-in${path}`);
      mkdirSync(onDisk(dirname(name)), { recursive: true });
      writeFileSync(onDisk(name), TEXT.padEnd(Math.min(size, MOST_WRITTEN), "\n"));
      truncateSync(onDisk(name), size);
      chmodSync(onDisk(name), executable ? 0o500 : 0o400);
    }
  });
  return join(support, kept, "stand-in");
}
