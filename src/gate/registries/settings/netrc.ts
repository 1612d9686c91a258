// The logins in ~/.netrc, which pip and uv use for an index that has none of its own.
import { basic, type Entry, entryOf } from "./entries.ts";
import type { Reader } from "./reader.ts";

/** Headers by host name. The `default` login is left out: it names no place for a password to go. */
export function readNetrc(reader: Reader): Map<string, string> {
  const text = (reader.text(reader.path(reader.variable("NETRC") ?? ".netrc")) ?? "")
    .replaceAll(/\r\n?/g, "\n")
    .replaceAll(/^\s*#.*|^\s*macdef\s.*(?:\n.+)*/gm, "");
  const words = [...text.matchAll(/"((?:\\.|[^"\\])*)"|\S+/g)].map(([all, quoted]) =>
    (quoted ?? all).replaceAll(/\\(.)/g, "$1"),
  );
  const machines: Map<string, string>[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "machine" || word === "default") machines.push(new Map());
    if (/^(?:machine|login|user|password|account)$/.test(word))
      machines.at(-1)?.set(word === "user" ? "login" : word, words.shift() ?? "");
  }
  return new Map(
    machines.flatMap((machine) => {
      const [host, password] = [machine.get("machine"), machine.get("password")];
      return host && password ? [[host.toLowerCase(), basic(machine.get("login") ?? "", password)]] : [];
    }),
  );
}

export function netrcEntries(tool: "pip" | "uv", logins: Map<string, string>): Entry[] {
  return [...logins].map(([host, header]) => entryOf({ tool, url: `https://${host}/` }, header));
}
