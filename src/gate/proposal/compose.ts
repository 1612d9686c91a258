// The ports that a project's Compose files publish.
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { isPort } from "../../policy/net-pattern.ts";
import { tried } from "../../wire/result.ts";
import { readEnvFile } from "../env-files/entries.ts";
import { readTextFile } from "../files/text-file.ts";
import type { Folder } from "../files/tree.ts";
import type { Survey } from "./suggestion.ts";

export interface Published {
  port: number;
  service: string;
  file: string;
}

const COMPOSE_FILE = /^(docker-)?compose([.-][\w.-]+)?\.ya?ml$/i;
/** They describe other machines. */
export const DEPLOYED = /\b(prod|production|staging|stage|live)\b/i;
const DEEPEST = 2;

const port = z.union([
  z.string(),
  z.number(),
  z.object({ published: z.coerce.string(), protocol: z.string().optional() }),
]);
const service = z.object({ build: z.unknown().optional(), ports: z.array(port.catch("")).nullish() });
const compose = z.object({ services: z.record(z.string(), service.catch({})).nullish() }).nullable();

export function composeFilesIn(folder: Folder, prefix = "", depth = 0): string[] {
  const own = folder.files.filter((name) => COMPOSE_FILE.test(name) && !DEPLOYED.test(name));
  const inner = [...folder.folders].filter(
    ([name]) => depth < DEEPEST && !/^(node_modules|vendor|\.git|examples?)$/.test(name),
  );
  return [
    ...own.toSorted().map((name) => prefix + name),
    ...inner.flatMap(([name, each]) => composeFilesIn(each, `${prefix}${name}/`, depth + 1)),
  ];
}

/** A service that is built here is the project itself, whose ports its own dev server will want. */
export function publishedIn({ scope: { root }, shell, note }: Survey, file: string): Published[] {
  // Compose's own tags, such as !override, only draw a warning.
  const parsed = tried(() =>
    compose.parse(parse(readTextFile(join(root, file))?.text ?? "?", { merge: true, logLevel: "error" })),
  );
  if (parsed === undefined) note(`${file} is no Compose file that can be read, so its ports are left out.`);
  const entries = readEnvFile(root, join(dirname(file), ".env"))?.entries ?? [];
  const valueOf = (name: string): string | undefined =>
    shell[name] || entries.findLast(({ key }) => key === name)?.value;
  const filled = (text: string): string =>
    text.replace(
      /\$\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\}|\$(\w+)/g,
      (_, name?: string, usual?: string, bare?: string) => valueOf(name ?? bare ?? "") || (usual ?? ""),
    );
  return Object.entries(parsed?.services ?? {}).flatMap(([name, { build, ports }]) =>
    (build ? [] : (ports ?? [])).flatMap((entry) => {
      const short =
        typeof entry === "object" ? `${entry.published}:0/${entry.protocol ?? "tcp"}` : String(entry);
      const published = Number(/(?:^|:)(\d+):\d+(?:\/tcp)?$/i.exec(filled(short))?.[1]);
      return isPort(published) ? { port: published, service: name, file } : [];
    }),
  );
}
