// Looks at the owner's files and remembers what it saw, so that a conclusion can be kept until one of them changes.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { tried } from "../../wire/result.ts";
import { realPath, stampOf, statOf } from "../files/resolve.ts";
import { textOf } from "../text/encoding.ts";

type Kind = "folder" | "link" | "file" | "absent";

interface Watch {
  stamp: string | undefined;
  /** By what was asked. */
  answers: Map<string, { answer: string; ask: () => string }>;
}

export class Sightings {
  /** By the file or folder whose time moves whenever one of its answers does. */
  readonly #watches = new Map<string, Watch>();

  exists(path: string): boolean {
    if (path === "/") return true;
    return this.exists(dirname(path)) && this.#kind(path) !== "absent";
  }

  /** Whether it exists, with no link in any part of its path. */
  isPlain(path: string): boolean {
    return path === "/" || (this.isPlain(dirname(path)) && ["folder", "file"].includes(this.#kind(path)));
  }

  /** What exists of `pattern` in `folder`. */
  matches(folder: string, pattern: string): string[] {
    const step = (from: string, name: string): string[] => {
      const [start = "", end] = name.split("*");
      if (end === undefined || !this.exists(from)) return [join(from, name)];
      const names = this.#see(from, "/", () => tried(() => readdirSync(from).toSorted().join("/")) ?? "");
      const fits = (each: string): boolean => each !== "" && each.startsWith(start) && each.endsWith(end);
      return names
        .split("/")
        .filter(fits)
        .map((each) => join(from, each));
    };
    return pattern
      .split("/")
      .reduce(
        (reached, name) => reached.flatMap((from) => step(from, name)).filter((path) => this.exists(path)),
        [folder],
      );
  }

  /** A small file of settings; empty if it is absent. */
  text(path: string): string {
    return this.exists(path) ? this.#see(path, "//", () => tried(() => settingsIn(path)) ?? "") : "";
  }

  changed(): boolean {
    for (const [path, watch] of this.#watches) {
      const stamp = stampOf(path);
      if (stamp !== undefined && stamp === watch.stamp) continue;
      if (watch.answers.values().some(({ answer, ask }) => ask() !== answer)) return true;
      watch.stamp = stamp;
    }
    return false;
  }

  #kind(path: string): string {
    return this.#see(dirname(path), basename(path), () => kindOf(path));
  }

  #see(path: string, question: string, ask: () => string): string {
    const watch = this.#watches.get(path) ?? { stamp: stampOf(path), answers: new Map() };
    const seen = watch.answers.get(question) ?? { answer: ask(), ask };
    this.#watches.set(path, watch);
    watch.answers.set(question, seen);
    return seen.answer;
  }
}

function kindOf(path: string): Kind {
  const stats = statOf(path);
  if (!stats) return "absent";
  return stats.isDirectory() ? "folder" : stats.isSymbolicLink() ? "link" : "file";
}

/** A link into the owner's dotfiles is followed, but not to a file of another name, which an agent might have chosen. */
function settingsIn(path: string): string | undefined {
  const real = realPath(path);
  const stats = statSync(real);
  const alike = basename(real).endsWith(basename(path).replace(/^\./, ""));
  return alike && stats.isFile() && stats.size <= LIMITS.toolSettingsBytes
    ? textOf(readFileSync(real))
    : undefined;
}
