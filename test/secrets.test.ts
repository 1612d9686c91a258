// The host's secrets, in a real database. The keychain is the one part that is played.
import fs from "node:fs";
import { expect, test } from "vitest";
import { Database } from "../src/base/database.ts";
import { Secrets } from "../src/gate/record/secrets.ts";
import { MIGRATIONS } from "../src/gate/record/tables.ts";
import { scratchFolder, snapshot } from "./support/world.ts";

const TOKEN = "a-token-that-is-long-enough";
const place = { row: "registries of app", field: "npm" };

function playedKeychain() {
  const state = { entries: new Map(), locked: false, writesLeft: Infinity };
  const keychain = {
    async read(account) {
      if (state.locked) throw new Error("locked");
      return state.entries.get(account) ?? null;
    },
    async write(account, secret) {
      if (state.locked || state.writesLeft-- <= 0) throw new Error("locked");
      state.entries.set(account, secret);
    },
  };
  return { state, keychain };
}

function store(keychain?) {
  const folder = scratchFolder();
  const database = new Database(`${folder}/host.db`, MIGRATIONS);
  const file = `${folder}/vault.key`;
  /** As a host that has just started. */
  const open = () => new Secrets(database, { file, keychain });
  const sealed = () => database.get<any>("SELECT sealed FROM secrets").sealed;
  return { folder, database, file, open, sealed };
}

test("with no keychain the key is in a private file, which is made with the first secret", async () => {
  const { folder, file, open } = store();
  expect([await open().get(place), await open().list(), fs.existsSync(file)]).toEqual([undefined, [], false]);
  await open().put(place, TOKEN);
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  expect(await open().get(place)).toBe(TOKEN);
  expect(JSON.stringify([snapshot(folder), await open().list()])).not.toContain(TOKEN);
  fs.chmodSync(file, 0o644);
  await expect(open().get(place)).rejects.toThrow("chmod 600");
});

test("rotation seals everything anew, and leaves nothing that the old key opens", async () => {
  const { folder, file, open, sealed } = store();
  await open().put(place, TOKEN);
  const [oldKey, oldRow] = [fs.readFileSync(file), sealed()];
  expect(await open().rotate()).toEqual({ sealed: 1, unopened: 0 });
  expect(await open().get(place)).toBe(TOKEN);
  for (const old of [oldRow, JSON.parse(String(oldKey)).keys])
    expect(JSON.stringify(snapshot(folder))).not.toContain(old);
  fs.writeFileSync(file, oldKey);
  expect(await open().list()).toMatchObject([{ mask: null }]);
});

test.each([0, 1])("a rotation that is cut off after %i writes of the key loses nothing", async (writes) => {
  const { state, keychain } = playedKeychain();
  const { open } = store(keychain);
  await open().put(place, TOKEN);
  state.writesLeft = writes;
  await expect(open().rotate()).rejects.toThrow("keychain");
  expect(await open().get(place)).toBe(TOKEN);
});

test("a key in the keychain is on no disk, and a locked keychain is never taken for an empty one", async () => {
  const { state, keychain } = playedKeychain();
  const { folder, open } = store(keychain);
  await open().put(place, TOKEN);
  const [key] = state.entries.values();
  expect(open().keyPlace).toBe("the keychain");
  expect(JSON.stringify(snapshot(folder))).not.toContain(key);
  state.locked = true;
  await expect(open().put(place, "other")).rejects.toThrow("unlock");
  state.locked = false;
  expect(await open().get(place)).toBe(TOKEN);
  state.entries.clear();
  await expect(open().get(place)).rejects.toThrow("not in the keychain");
});

test("a keychain that takes no key leaves it to the file", async () => {
  const { state, keychain } = playedKeychain();
  state.locked = true;
  const { file, open } = store(keychain);
  await open().put(place, TOKEN);
  expect([open().keyPlace, await open().get(place)]).toEqual([file, TOKEN]);
});

test("after the key is lost, a running host stores new secrets under one that it keeps", async () => {
  const { file, open } = store();
  const running = open();
  await running.put({ ...place, field: "old" }, TOKEN);
  fs.rmSync(file);
  await running.put(place, TOKEN);
  expect([await open().get(place), await open().rotate()]).toEqual([TOKEN, { sealed: 1, unopened: 1 }]);
});

test("a sealed value that is moved to another row does not open", async () => {
  const { database, open } = store();
  await open().put(place, TOKEN);
  database.run("UPDATE secrets SET row = 'registries of other'");
  await expect(open().get({ ...place, row: "registries of other" })).rejects.toThrow("does not open");
});
