// Seals secrets for storage. A sealed value opens only in the row and field that it was sealed for.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { Failure, tried } from "../wire/result.ts";

export interface Place {
  row: string;
  field: string;
}

/** Newest first. There are two only while a rotation is under way. */
export type Keys = readonly [Buffer, ...Buffer[]];

export const KEY_BYTES = 32;
const FORMAT = "v1";
const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const SHORTEST_HINTED = 20;
const HINT_CHARS = 4;

/** No key is used as it is, so what is made for one purpose is worth nothing for another. */
export function keyFor(key: Buffer, purpose: string): Buffer {
  return Buffer.from(hkdfSync("sha256", key, "", `interlock ${purpose}`, KEY_BYTES));
}

export function seal([key]: Keys, place: Place, text: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, keyFor(key, "secrets"), nonce).setAAD(bindingOf(place));
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return `${FORMAT}.${Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64url")}`;
}

export function unseal(keys: Keys, place: Place, sealed: string): string {
  const [format, encoded = ""] = sealed.split(".");
  if (format !== FORMAT)
    throw new Failure("unavailable", "A secret was stored by a newer Interlock.\nUpgrade this one.");
  const bytes = Buffer.from(encoded, "base64url");
  const openWith = (key: Buffer): string => {
    const nonce = bytes.subarray(0, NONCE_BYTES);
    const cipher = createDecipheriv(CIPHER, keyFor(key, "secrets"), nonce, { authTagLength: TAG_BYTES });
    cipher.setAAD(bindingOf(place)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), cipher.final()]).toString();
  };
  const text = keys.map((key) => tried(() => openWith(key))).find((each) => each !== undefined);
  if (text !== undefined) return text;
  throw new Failure(
    "unavailable",
    `The secret for ${place.field} does not open: it was changed, moved, or sealed with another key.\nThe owner can store it again.`,
  );
}

/** Enough to tell one secret from another. A short one shows nothing, and none shows its length. */
export function maskOf(secret: string): string {
  return "*".repeat(8) + (secret.length >= SHORTEST_HINTED ? secret.slice(-HINT_CHARS) : "");
}

function bindingOf({ row, field }: Place): Buffer {
  return Buffer.from(JSON.stringify([FORMAT, row, field]));
}
