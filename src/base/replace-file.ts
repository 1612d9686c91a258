import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname } from "node:path";

/** Replaces a file whole or not at all. It keeps its owner and mode; a new one gets `mode`. */
export function replaceFile(file: string, content: string | Buffer, mode = 0o600): void {
  const old = fs.statSync(file, { throwIfNoEntry: false });
  fs.mkdirSync(dirname(file), { recursive: true });
  const temporary = `${file}.${randomUUID()}`;
  try {
    fs.writeFileSync(temporary, content, { flag: "wx", mode, flush: true });
    if (old && process.getuid?.() === 0) fs.chownSync(temporary, old.uid, old.gid);
    if (old) fs.chmodSync(temporary, old.mode);
    fs.renameSync(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
