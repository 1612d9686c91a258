// Reads the owner's settings files and variables. What fails becomes a note, which never quotes a file.
import { resolve } from "node:path";
import { parse as parseToml } from "@decimalturn/toml-patch";
import { parse as parseIni } from "ini";
import { parseDocument } from "yaml";
import { findProgram } from "../../../base/programs.ts";
import { tried } from "../../../wire/result.ts";
import { readWhole } from "../../files/open.ts";
import { realPath, statOf } from "../../files/resolve.ts";
import { textOf } from "../../text/encoding.ts";
import { type Table, tableOf } from "./entries.ts";

export interface Owner {
  home: string;
  /** The project's folder. */
  root: string;
  shell: Record<string, string | undefined>;
  searchPath: string;
}

export class Reader {
  readonly notes = new Set<string>();
  readonly owner: Owner;
  /** Without the project's folders. */
  readonly searchPath: string;

  constructor(owner: Owner) {
    this.owner = { ...owner, root: realPath(owner.root) };
    this.searchPath = owner.searchPath
      .split(":")
      .filter((folder) => folder.startsWith("/") && !this.inProject(folder))
      .join(":");
  }

  variable(name: string): string | undefined {
    return this.owner.shell[name] || undefined;
  }

  /** The variables whose names start so, by the rest of their names. */
  variables(prefix: RegExp): [string, string][] {
    return Object.entries(this.owner.shell).flatMap(([name, value]) =>
      value && prefix.test(name) ? [[name.replace(prefix, ""), value]] : [],
    );
  }

  path(written: string, from: string = this.owner.home): string {
    return resolve(
      from,
      written.replace(/^~(?=\/|$)/, () => this.owner.home),
    );
  }

  program(name: string): string | undefined {
    const found = this.searchPath && findProgram(name, this.searchPath);
    return found && !this.inProject(found) ? found : undefined;
  }

  configHome(): string {
    return this.path(this.variable("XDG_CONFIG_HOME") ?? ".config");
  }

  systemConfigFolders(): string[] {
    return (this.variable("XDG_CONFIG_DIRS") ?? "/etc/xdg").split(":").filter(Boolean);
  }

  inProject(path: string): boolean {
    const real = tried(() => realPath(path)) ?? path;
    return [resolve(path), real].some((each) => `${each}/`.startsWith(`${this.owner.root}/`));
  }

  /** A file in the project is the repository's word and not the owner's, whatever leads to it. */
  text(path: string): string | undefined {
    const real = tried(() => realPath(path)) ?? path;
    if (!statOf(real)?.isFile()) return undefined;
    if (this.inProject(path)) return this.note(`${path} lies in the project, so it was not carried over.`);
    const file = tried(() => readWhole(real, path));
    return (
      (file && textOf(file.bytes)) ?? this.note(`${path} could not be read, so it was not carried over.`)
    );
  }

  ini(path: string): Table {
    return parseIni(this.text(path) ?? "");
  }

  toml(path: string): Table {
    const text = this.text(path) ?? "";
    try {
      return tableOf(parseToml(text));
    } catch (error) {
      return this.broken(path, Number(tableOf(error)["line"] ?? 1));
    }
  }

  /** Every value is text, so a token of digits stays as it was written. */
  yaml(path: string): Table {
    const options = { schema: "failsafe", uniqueKeys: false, logLevel: "silent" } as const;
    const document = parseDocument((this.text(path) ?? "").replaceAll(/\r\n?/g, "\n"), options);
    const [error] = document.errors;
    return error ? this.broken(path, error.linePos?.[0].line ?? 1) : tableOf(tried(() => document.toJS()));
  }

  /** Fills in `${NAME}`, `${NAME?}`, `${NAME-else}` and `${NAME:-else}`. Nothing, if one is not set. */
  expand(value: string | undefined, source: string): string | undefined {
    let complete = true;
    const filled = value?.replace(
      /(\\?)\$\{(\w+)(?:(\?)|(:?)-([^}]*))?\}/g,
      (all: string, escaped: string, name: string, optional?: string, colon?: string, otherwise?: string) => {
        if (escaped) return all.slice(1);
        const found = (colon ? this.variable(name) : this.owner.shell[name]) ?? otherwise;
        if (found !== undefined || optional) return found ?? "";
        complete = false;
        this.note(`${source} needs the variable ${name}, which is not set, so that setting was left out.`);
        return "";
      },
    );
    return (complete && filled) || undefined;
  }

  unchecked(source: string): void {
    this.note(`${source} turns certificate checks off, which is not carried over.`);
  }

  broken(path: string, line: number): Table {
    this.note(`${path} is broken at line ${line}, so it was not carried over.`);
    return {};
  }

  note(sentence: string): undefined {
    this.notes.add(sentence);
    return undefined;
  }
}
