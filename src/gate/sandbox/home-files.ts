// Settings that the host keeps in a project's private home, where package managers look for them.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceFile } from "../../base/replace-file.ts";
import { tried } from "../../wire/result.ts";
import { atEntry } from "../files/open.ts";
import { statOf, versionOf } from "../files/resolve.ts";

export class HomeFiles {
  readonly #home: string;
  /** Beside the home, so that a later host knows which files to take away. */
  readonly #list: string;
  #kept: string | undefined;

  constructor(home: string) {
    this.#home = home;
    this.#list = join(dirname(home), "home-files");
  }

  /** `files` are all that there should be, by their paths in the home. One that a command changed is put back. */
  keep(files: Record<string, string>): void {
    const names = Object.keys(files);
    const state = (): string =>
      JSON.stringify(files) + versionOf(names.map((name) => join(this.#home, name)));
    if (this.#kept === state()) return;
    const earlier = tried(() => readFileSync(this.#list, "utf8").split("\n")) ?? [];
    for (const name of earlier.filter((each) => each && !names.includes(each)))
      tried(() => atEntry(join(this.#home, name), (held) => rmSync(held)));
    if (earlier.join() !== names.join()) replaceFile(this.#list, names.join("\n"));
    for (const [name, text] of Object.entries(files)) {
      const path = makePrivate(this.#home, name, false);
      atEntry(path, (held) => {
        rmSync(held);
        writeFileSync(held, text, { flag: "wx" });
      });
    }
    this.#kept = state();
  }
}

/** A private folder is the agent's to fill, so anything that stands in the way is cleared away, and no link is followed. */
export function makePrivate(home: string, name: string, folder: boolean): string {
  const names = name.split("/");
  for (let depth = 1; depth <= names.length; depth++) {
    const point = join(home, ...names.slice(0, depth));
    const wantFolder = folder || depth < names.length;
    const stats = statOf(point);
    if (wantFolder ? stats?.isDirectory() : stats?.isFile()) continue;
    atEntry(point, (held) => {
      rmSync(held, { recursive: true, force: true });
      if (wantFolder) mkdirSync(held);
      else writeFileSync(held, "", { flag: "wx" });
    });
  }
  return join(home, name);
}
