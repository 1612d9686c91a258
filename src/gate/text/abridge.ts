// Fits the diffs of one call into the room that a request has for them.
import { LIMITS } from "../../base/limits.ts";

/** Room for one line that tells of a cut. */
const NOTICE_BYTES = 80;

/** Every file keeps the lines that name it. The hunks share the rest, and a small one is never cut for a large one. */
export function abridge(diffs: readonly string[]): string {
  const files = diffs.map((diff) => {
    const start = diff.indexOf("\n@@ ") + 1 || diff.length;
    return { head: diff.slice(0, start), hunks: diff.slice(start) };
  });
  let room = files.reduce((left, { head }) => left - sizeOf(head), LIMITS.diffBytes - NOTICE_BYTES);
  let cut = 0;
  for (const [index, file] of files.toSorted((a, b) => a.hunks.length - b.hunks.length).entries()) {
    const share = Math.max(0, room / (files.length - index));
    if (file.hunks.length > share || sizeOf(file.hunks) > share) {
      const kept = startOf(file.hunks, share - NOTICE_BYTES);
      cut += Buffer.byteLength(file.hunks) - Buffer.byteLength(kept);
      file.hunks = kept && `${kept}\n[cut]\n`;
    }
    room -= sizeOf(file.hunks);
  }
  const notice = cut > 0 ? `[${cut} bytes of this diff are cut. Approving covers them too.]\n` : "";
  return files.map(({ head, hunks }) => head + hunks).join("") + notice;
}

function startOf(text: string, bytes: number): string {
  let kept = text.slice(0, Math.max(0, bytes));
  while (kept && sizeOf(kept) > bytes) kept = kept.slice(0, (kept.length * bytes) / sizeOf(kept));
  return kept.replace(/[\n\uD800-\uDBFF]$/, "");
}

/** As it is sent: in JSON, a control character takes six bytes. */
function sizeOf(text: string): number {
  return Buffer.byteLength(JSON.stringify(text)) - 2;
}
