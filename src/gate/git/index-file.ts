// Reads what is staged from git's index, as gitformat-index(5) lays it out. An agent controls the bytes.
import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { nameFromBytes } from "../files/names.ts";

/** The entries with no stat data, padding or compression: for each, a mode, flags, an id, a name and a NUL. */
interface Listing {
  idBytes: number;
  records: Buffer;
}

const ID_BYTES = { sha1: 20, sha256: 32 };
const HEADER_BYTES = 12;
const IN_ENTRY = { mode: 24, id: 40 };
const IN_RECORD = { flags: 4, id: 6 };
const FLAG = { assumeValid: 0x8000, extended: 0x4000, stage: 0x3000, nameLength: 0x0fff };
const EXTENDED_FLAG = { skipWorktree: 0x4000, intentToAdd: 0x2000 };
/** Git may ignore an extension that starts with a capital. Of the others, only a sparse index lists all. */
const KNOWN_EXTENSION = /^[A-Z]|^sdir$/;
/** Version 4 can spell a long name in two bytes, so what it unfolds to is bounded. */
const MOST_GROWTH = 16;

/** For each name, text that differs exactly when its modes, ids, stages or flags do. */
export function stagedIn(bytes: Buffer): Map<string, string> | undefined {
  const listing = listingOf(bytes);
  if (!listing) return undefined;
  const { idBytes, records } = listing;
  const staged = new Map<string, string>();
  for (let at = 0; at < records.length;) {
    const nameAt = at + IN_RECORD.id + idBytes;
    const end = records.indexOf(0, nameAt);
    const name = nameFromBytes(records.subarray(nameAt, end));
    staged.set(name, (staged.get(name) ?? "") + records.toString("hex", at, nameAt));
    at = end + 1;
  }
  return staged;
}

export function sameStaged(a: Buffer, b: Buffer): boolean {
  const [first, second] = [listingOf(a), listingOf(b)];
  return first !== undefined && first.idBytes === second?.idBytes && first.records.equals(second.records);
}

/** The file does not name its hash, but only one size of id fits. Like git, this ignores the checksum. */
function listingOf(bytes: Buffer): Listing | undefined {
  return tried(() => list(bytes, ID_BYTES.sha1)) ?? tried(() => list(bytes, ID_BYTES.sha256));
}

/** Throws rather than read or write past an end. */
function list(bytes: Buffer, idBytes: number): Listing | undefined {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const version = view.getUint32(4);
  if (bytes.toString("latin1", 0, 4) !== "DIRC" || version < 2 || version > 4) return undefined;
  const room = version === 4 ? Math.min(bytes.length * MOST_GROWTH, LIMITS.draftBytes) : bytes.length;
  const records = new DataView(Buffer.allocUnsafeSlow(room).buffer);
  let [at, filled, lastName, lastLength] = [HEADER_BYTES, 0, 0, 0];

  /** For so few bytes, a loop is several times quicker than `copy`. */
  function append(source: DataView, from: number, count: number): void {
    let done = 0;
    for (; done + 4 <= count; done += 4) records.setInt32(filled + done, source.getInt32(from + done));
    for (; done < count; done++) records.setUint8(filled + done, source.getUint8(from + done));
    filled += count;
  }

  /** How much of the last name this one starts with. The file holds how much to drop, as a varint. */
  function sharedLength(): number {
    let dropped = view.getUint8(at) & 0x7f;
    while (view.getUint8(at++) & 0x80) dropped = (dropped + 1) * 0x80 + (view.getUint8(at) & 0x7f);
    return lastLength - dropped;
  }

  for (let left = view.getUint32(8); left > 0; left--) {
    const entry = at;
    at += IN_ENTRY.id + idBytes;
    const flags = view.getUint16(at);
    const extended = flags & FLAG.extended ? view.getUint16((at += 2)) : 0;
    at += 2;
    const shared = version === 4 ? sharedLength() : 0;
    let spelled = 0;
    while (view.getUint8(at + spelled) !== 0) spelled++;
    const length = shared + spelled;
    if (shared < 0 || length === 0 || length > LIMITS.pathChars) return undefined;
    if ((flags & FLAG.nameLength) !== Math.min(length, FLAG.nameLength)) return undefined;
    if (extended & ~(EXTENDED_FLAG.skipWorktree | EXTENDED_FLAG.intentToAdd)) return undefined;

    append(view, entry + IN_ENTRY.mode, IN_RECORD.flags);
    records.setUint8(filled++, (flags & (FLAG.assumeValid | FLAG.stage)) >> 8);
    records.setUint8(filled++, extended >> 8);
    append(view, entry + IN_ENTRY.id, idBytes);
    append(records, lastName, shared);
    append(view, at, spelled + 1);
    lastName = filled - length - 1;
    lastLength = length;
    at += spelled + 1;
    if (version < 4) at += (entry - at) & 7;
  }

  const checksum = bytes.length - idBytes;
  for (; at < checksum; at += 8 + view.getUint32(at + 4))
    if (!KNOWN_EXTENSION.test(bytes.toString("latin1", at, at + 4))) return undefined;
  return at === checksum ? { idBytes, records: Buffer.from(records.buffer, 0, filled) } : undefined;
}
