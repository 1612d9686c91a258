import { randomBytes } from "node:crypto";
import type { Database } from "../../base/database.ts";
import { Turns } from "../../base/turns.ts";
import { keysPlace, type KeyStore, readKeys, writeKeys } from "../../base/vault-keys.ts";
import { KEY_BYTES, type Keys, maskOf, type Place, seal, unseal } from "../../base/vault.ts";
import type { SecretView } from "../../wire/access.ts";
import { tried } from "../../wire/result.ts";
import { versionOf } from "../files/resolve.ts";

type Row = Place & { sealed: string; at: number };

/** The host's secrets, sealed by the vault. Its key is made, or fetched, only once a secret needs it. */
export class Secrets {
  readonly #database: Database;
  readonly #store: KeyStore;
  readonly #turns = new Turns();
  /** With the version of the file that they came from. */
  #known: { keys: Keys | undefined; version: string } | undefined;

  constructor(database: Database, store: KeyStore) {
    this.#database = database;
    this.#store = store;
  }

  /** Where the key is, if there is one. */
  get keyPlace(): string | undefined {
    return keysPlace(this.#store);
  }

  has(place: Place): boolean {
    return this.#sealedAt(place) !== undefined;
  }

  async get(place: Place): Promise<string | undefined> {
    if (!this.has(place)) return undefined;
    return this.#withKeys((keys) => {
      const sealed = this.#sealedAt(place);
      return sealed && unseal(keys, place, sealed);
    });
  }

  put(place: Place, secret: string): Promise<void> {
    return this.#withKeys((keys) =>
      this.#database.durably(() =>
        this.#save({ ...place, sealed: seal(keys, place, secret), at: Date.now() }),
      ),
    );
  }

  /** All of a row, but for the fields that are kept. */
  clear(row: string, kept: string[] = []): void {
    const sql = "DELETE FROM secrets WHERE row = ? AND field NOT IN (SELECT value FROM json_each(?))";
    this.#database.durably(() => this.#database.run(sql, row, JSON.stringify(kept)));
  }

  async list(): Promise<SecretView[]> {
    if (this.#rows().length === 0) return [];
    return this.#withKeys((keys) =>
      this.#rows().map(({ row, field, sealed, at }) => ({
        id: `${row} ${field}`,
        mask: tried(() => maskOf(unseal(keys, { row, field }, sealed))) ?? null,
        storedAt: new Date(at).toISOString(),
      })),
    );
  }

  /** Both keys are kept until every row has the new one, so a crash loses nothing. */
  rotate(): Promise<{ sealed: number; unopened: number }> {
    return this.#withKeys(async (old) => {
      const key = randomBytes(KEY_BYTES);
      await this.#keep([key, ...old]);
      const resealed = this.#rows().flatMap(
        (row) => tried(() => ({ ...row, sealed: seal([key], row, unseal(old, row, row.sealed)) })) ?? [],
      );
      this.#database.durably(() => resealed.forEach((row) => this.#save(row)));
      this.#database.scrub();
      await this.#keep([key]);
      return { sealed: resealed.length, unopened: this.#rows().length - resealed.length };
    });
  }

  #withKeys<T>(work: (keys: Keys) => T | Promise<T>): Promise<T> {
    return this.#turns.take(async () => {
      const version = versionOf([this.#store.file]);
      if (this.#known?.version !== version) this.#known = { keys: await readKeys(this.#store), version };
      return work(this.#known.keys ?? (await this.#keep([randomBytes(KEY_BYTES)])));
    });
  }

  async #keep(keys: Keys): Promise<Keys> {
    await writeKeys(this.#store, keys);
    this.#known = { keys, version: versionOf([this.#store.file]) };
    return keys;
  }

  #sealedAt({ row, field }: Place): string | undefined {
    return this.#database.get<Row>("SELECT * FROM secrets WHERE row = ? AND field = ?", row, field)?.sealed;
  }

  #rows(): Row[] {
    return this.#database.all<Row>("SELECT * FROM secrets ORDER BY at DESC");
  }

  #save({ row, field, sealed, at }: Row): void {
    this.#database.run("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?)", row, field, sealed, at);
  }
}
