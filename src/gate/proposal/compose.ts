// The ports that a project's Compose files publish on this machine.
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { isPort } from "../../policy/net-pattern.ts";
import { messageOf } from "../../wire/result.ts";
import { readEnvFile } from "../env-files/entries.ts";
import { DEPLOYED } from "../env-files/harmless.ts";
import { readTextFile } from "../files/text-file.ts";
import type { Folder } from "../files/tree.ts";
import type { Survey } from "./suggestion.ts";

export interface Published {
  port: number;
  service: string;
  file: string;
}

const COMPOSE_FILE = /^(docker-)?compose([.-][\w.-]+)?\.ya?ml$/i;
const DEEPEST = 2;
const LONGEST_ENTRY = 200;
/** One with no other inside it. */
const VARIABLE = /\$\{(\w+)(?::?-([^${}]*)|:?\?[^${}]*)?\}|\$(\w+)/g;
const PUBLISHED = /^(?:(?:127\.0\.0\.1|0\.0\.0\.0|\[?::1?\]?)?:)?(\d+)(?:-(\d+))?:[\d-]+(?:\/tcp)?$/i;
const WIDEST_RANGE = 5;

const port = z.union([
  z.coerce.string().refine((text) => text !== "[object Object]"),
  z
    .object({
      host_ip: z.string().default(""),
      published: z.coerce.string(),
      protocol: z.string().default("tcp"),
    })
    .transform(({ host_ip, published, protocol }) => `${host_ip}:${published}:0/${protocol}`),
]);
const service = z.object({ build: z.unknown().optional(), ports: z.array(port.catch("")).nullish() });
const compose = z.object({ services: z.record(z.string(), service.nullable()).nullish() }).nullable();

export function composeFilesIn(folder: Folder, prefix = "", depth = 0): string[] {
  const inner = [...folder.folders].filter(
    ([name]) => depth < DEEPEST && !/^(node_modules|vendor|\.git|examples?)$/.test(name),
  );
  return [
    ...folder.files
      .filter((name) => COMPOSE_FILE.test(name))
      .toSorted()
      .map((name) => prefix + name),
    ...inner.flatMap(([name, each]) => composeFilesIn(each, `${prefix}${name}/`, depth + 1)),
  ].filter((name) => !DEPLOYED.test(name));
}

/** A service that is built here is the project itself, whose ports its own dev server will want. */
export function publishedIn(survey: Survey, files: string[]): Published[] {
  const services = files.flatMap((file) =>
    Object.entries(read(survey, file)?.services ?? {}).map(([name, settings]) => ({
      file,
      name,
      ...settings,
    })),
  );
  // The files of one folder add to each other.
  const idOf = ({ file, name }: { file: string; name: string }): string => join(dirname(file), name);
  const built = new Set(services.filter(({ build }) => build).map(idOf));
  const fillers = new Map(files.map((file) => [file, fillerFor(survey, file)]));
  return services
    .filter((each) => !built.has(idOf(each)))
    .flatMap(({ file, name, ports }) =>
      (ports ?? [])
        .filter((entry) => entry.length <= LONGEST_ENTRY)
        .flatMap((entry) => portsIn(fillers.get(file)?.(entry) ?? ""))
        .map((each) => ({ port: each, service: name, file })),
    );
}

function read({ scope, note }: Survey, file: string): z.infer<typeof compose> {
  try {
    const text = readTextFile(join(scope.root, file))?.text;
    if (text === undefined) throw new Error("it is too large, a link, or no text");
    // Compose's own tags, such as !override, only draw a warning.
    return compose.parse(parse(text, { merge: true, logLevel: "error" }));
  } catch (error) {
    const cause =
      error instanceof z.ZodError
        ? `${error.issues[0]?.path.join(".") || "it"} is not as Compose has it`
        : messageOf(error);
    note(`The ports of ${file} are left out: ${cause.split("\n")[0]?.replace(/:$/, "")}.`);
    return null;
  }
}

/** Compose takes a variable from the shell, or else from the .env beside its file. */
function fillerFor({ scope, shell }: Survey, file: string): (text: string) => string {
  const entries = readEnvFile(scope.root, join(dirname(file), ".env"))?.entries ?? [];
  const values = new Map([
    ...entries.map(({ key, value }) => [key, value] as const),
    ...Object.entries(shell),
  ]);
  const fill = (text: string): string =>
    text.replace(
      VARIABLE,
      (_, name?: string, usual?: string, bare?: string) =>
        values.get(name ?? bare ?? "")?.slice(0, 40) || (usual ?? ""),
    );
  return (text) => fill(fill(text));
}

function portsIn(entry: string): number[] {
  const [, first, last = first] = PUBLISHED.exec(entry) ?? [];
  const length = Math.min(WIDEST_RANGE, Number(last) - Number(first) + 1);
  return Array.from({ length }, (_, index) => Number(first) + index).filter(isPort);
}
