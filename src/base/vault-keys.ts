// Where the vault's keys are kept: in the keychain, with a file that says so, or else in that file itself.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { z } from "zod";
import { Failure, messageOf, tried } from "../wire/result.ts";
import { LIMITS } from "./limits.ts";
import { SESSION_BUS } from "./places.ts";
import { replaceFile } from "./replace-file.ts";
import { KEY_BYTES, type Keys } from "./vault.ts";

export interface Keychain {
  read(account: string): Promise<string | null>;
  write(account: string, secret: string): Promise<void>;
}

export interface KeyStore {
  file: string;
  /** Left out where all of Interlock's data is to stay in one folder. */
  keychain?: Keychain | undefined;
}

const VERSION = 1;
const keyFile = z.union([
  z.strictObject({ version: z.literal(VERSION), keys: z.string() }),
  z.strictObject({ version: z.literal(VERSION), keychain: z.string() }),
]);

export const systemKeychain: Keychain = {
  read: async (account) => (await entryOf(account)).getPassword(AbortSignal.timeout(LIMITS.keychainMs)),
  write: async (account, secret) =>
    (await entryOf(account)).setPassword(secret, AbortSignal.timeout(LIMITS.keychainMs)),
};

async function entryOf(account: string): Promise<import("@napi-rs/keyring").AsyncEntry> {
  process.env["DBUS_SESSION_BUS_ADDRESS"] ??= `unix:path=${SESSION_BUS}`;
  const { AsyncEntry } = await import("@napi-rs/keyring");
  // Left to choose, the library falls back on the kernel's keyring, which a restart empties.
  return new AsyncEntry("Interlock", account, { linux: { store: "secret-service" } });
}

/** Nothing, if no key has been made. Keys that are there and cannot be had are an error. */
export async function readKeys({ file, keychain }: KeyStore): Promise<Keys | undefined> {
  const kept = readKeyFile(file);
  if (!kept) return undefined;
  const text = "keys" in kept ? kept.keys : await keychain?.read(kept.keychain).catch(unreachable);
  const [key, ...older] = (text ?? "").split(" ").map((each) => Buffer.from(each, "base64"));
  if (key?.length === KEY_BYTES) return [key, ...older];
  throw lost(file, "keys" in kept ? "holds no key" : "names a key that is not in the keychain");
}

/** Keys stay where the first ones went. */
export async function writeKeys({ file, keychain }: KeyStore, keys: Keys): Promise<void> {
  const text = keys.map((key) => key.toString("base64")).join(" ");
  const kept = readKeyFile(file);
  if (kept && "keychain" in kept && keychain) return keychain.write(kept.keychain, text).catch(unreachable);
  const account = `vault ${randomUUID()}`;
  const taken = await (kept ? undefined : keychain)
    ?.write(account, text)
    .then(async () => (await keychain?.read(account)) === text)
    .catch(() => false);
  replaceFile(
    file,
    JSON.stringify({ version: VERSION, ...(taken ? { keychain: account } : { keys: text }) }),
  );
}

export function keysPlace({ file }: KeyStore): string | undefined {
  const kept = readKeyFile(file);
  return kept && ("keys" in kept ? file : "the keychain");
}

function readKeyFile(file: string): z.infer<typeof keyFile> | undefined {
  if (!existsSync(file)) return undefined;
  if (statSync(file).mode & 0o077)
    throw new Failure(
      "unavailable",
      `Other users can read or change ${file}.\nThe owner can run: chmod 600 ${file}; interlock vault rotate`,
    );
  const kept = tried(() => keyFile.parse(JSON.parse(readFileSync(file, "utf8"))));
  if (kept) return kept;
  throw lost(file, "is damaged, or from a newer Interlock");
}

function lost(file: string, cause: string): Failure {
  return new Failure(
    "unavailable",
    `The vault cannot be opened: ${file} ${cause}.\nThe owner can restore it, or delete it and store each secret again.`,
  );
}

function unreachable(error: unknown): never {
  throw new Failure(
    "unavailable",
    `The vault's key is in the keychain, which did not answer: ${messageOf(error)}\nThe owner can unlock it.`,
  );
}
