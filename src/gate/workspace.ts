import { hash } from "node:crypto";
import { EventEmitter } from "node:events";
import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Places } from "../base/places.ts";
import { realPath } from "./files/resolve.ts";
import { Tree } from "./files/tree.ts";
import type { Watching } from "./files/watching.ts";
import { Forwards } from "./network/forwards.ts";
import { GitView } from "./sandbox/git-view.ts";
import { HomeFiles } from "./sandbox/home-files.ts";
import { Pipes } from "./sandbox/pipes.ts";
import type { Backend, Sandbox, Site } from "./sandbox/sandbox.ts";

/**
 * What the host keeps alive for one project's folder: its watched trees and its sandbox. `entry` tells of a
 * name that came or went, and `touch` of any write outside the folder.
 */
export class Workspace extends EventEmitter<{ entry: [path: string]; touch: [path: string] }> {
  closed = false;
  readonly site: Site;
  readonly gitView: GitView;
  readonly homeFiles: HomeFiles;
  /** Once a sandbox that has a loopback is open. */
  forwards: Forwards | undefined;
  readonly watching: Watching;
  readonly #trees = new Map<string, Tree>();
  #sandbox: Promise<Sandbox> | undefined;

  constructor(root: string, places: Places, watching: Watching, onConnection: (socket: Socket) => void) {
    super();
    this.setMaxListeners(0);
    const key = hash("sha256", root).slice(0, 16);
    this.watching = watching;
    this.site = {
      root,
      home: realPath(places.home),
      privateHome: realPath(join(places.state, "sandboxes", key, "home")),
      privateTmp: realPath(join(places.state, "sandboxes", key, "tmp")),
      support: realPath(join(places.scratch, key)),
      pipes: new Pipes(join(places.scratch, `${key}-pipes`)),
      onConnection,
    };
    this.gitView = new GitView(this.site);
    this.homeFiles = new HomeFiles(this.site.privateHome);
  }

  /** The project's tree, or that of a folder which a rule names. */
  tree(root: string = this.site.root): Tree {
    const known = this.#trees.get(root);
    if (known) return known;
    const tree = new Tree(root, this.watching, (path) => this.emit("entry", path));
    if (root !== this.site.root) tree.on("touch", (folder, name) => this.emit("touch", `${folder}/${name}`));
    this.#trees.set(root, tree);
    return tree;
  }

  sandbox(backend: () => Backend): Promise<Sandbox> {
    this.#sandbox ??= this.#openSandbox(backend()).catch((error: unknown) => {
      this.#sandbox = undefined;
      throw error;
    });
    return this.#sandbox;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(this.#trees.values().map((tree) => tree.close()));
    await this.#sandbox?.then((sandbox) => sandbox.close()).catch(() => {});
    this.forwards?.close();
  }

  /** Also removes the private home, as far as its own permissions let it go. */
  async erase(): Promise<void> {
    await this.close();
    await rm(join(this.site.privateHome, ".."), { recursive: true, force: true }).catch(() => {});
  }

  async #openSandbox(backend: Backend): Promise<Sandbox> {
    const { privateHome, privateTmp, support } = this.site;
    for (const folder of [privateHome, privateTmp, support])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    const sandbox = await backend.open(this.site);
    this.forwards = sandbox.loopback && new Forwards(sandbox.loopback);
    return sandbox;
  }
}
