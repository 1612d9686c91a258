// The project that everything is measured in. The same size always gives the same bytes.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** One file of ordinary size, with a name and a word that are found nowhere else. */
export const LANDMARK = {
  name: "harbour-pilot.ts",
  path: "packages/core/src/routing/harbour-pilot.ts",
  word: "quincunx",
};

const WORDS = `account address buffer cache client config cursor event field filter handler index invoice
  item layout message model order payload query queue record request result route schema session
  state stream table token user value view widget worker`.split(/\s+/);
const ENDINGS = [".ts", ".ts", ".ts", ".ts", ".tsx", ".test.ts", ".js", ".py", ".md", ".css"];
const FILES_PER_FOLDER = 10;
const DEEPEST = 8;
const FIXED = {
  ".gitignore": "node_modules/\ndist/\n*.log\n.env\n",
  ".env": "API_TOKEN=not-a-real-token\n",
  ".claude/settings.json": '{ "permissions": { "allow": [] } }\n',
  ".claude/commands/review.md": "Review the staged changes.\n",
  "package.json": '{ "name": "app", "private": true }\n',
  "README.md": "# App\n",
};
export const FEWEST_FILES = Object.keys(FIXED).length + 1;

type Random = () => number;

/** Writes `files` files under `root`, and commits those that git does not ignore. */
export function generateProject(root: string, files: number, env: NodeJS.ProcessEnv): void {
  const random = seeded(20_000);
  const blocks = Array.from({ length: 2000 }, () => block(random));
  const source = (count: number): string =>
    Array.from({ length: count }, () => pick(random, blocks)).join("\n");
  const write = (path: string, text: string): void => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };

  for (const [path, text] of Object.entries(FIXED)) write(path, text);
  write(LANDMARK.path, `${source(16)}\nexport const ${LANDMARK.word} = 0;\n\n${source(16)}`);
  const folders = folderTree(random, files / FILES_PER_FOLDER);
  for (let number = FEWEST_FILES; number < files; number++) {
    const name = `${pick(random, WORDS)}-${number.toString(36)}${pick(random, ENDINGS)}`;
    // Log-normal, as real source is: a median near 2 KB, and a few files of over 100 KB.
    write(`${pick(random, folders)}/${name}`, source(Math.ceil(Math.exp(2.2 + 1.1 * normal(random)))));
  }

  const git = (...args: string[]): void => void execFileSync("git", args, { cwd: root, env, stdio: "pipe" });
  git("init", "--quiet");
  // This threshold sends every file straight to a pack, which is how a clone holds them.
  git("-c", "core.bigFileThreshold=1", "-c", "core.compression=1", "add", "--all");
  git("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--quiet", "--message", "Begin");
}

function folderTree(random: Random, count: number): string[] {
  const folders = new Set(["apps", "docs", "packages", "services", "tools"]);
  const parents = [...folders];
  while (folders.size < count) {
    const folder = `${pick(random, parents)}/${pick(random, WORDS)}`;
    if (!folders.has(folder) && folder.split("/").length < DEEPEST) parents.push(folder);
    folders.add(folder);
  }
  return [...folders];
}

function block(random: Random): string {
  const [a, b, c, d] = Array.from({ length: 4 }, () => pick(random, WORDS));
  return `/** Finds the ${a} of each ${b} in the ${c}. */
export function ${a}_${b}(${c}: Input, limit = ${Math.floor(random() * 1000)}): Output[] {
  if (!${c}.${d}) throw new Error("no ${d}");
  return ${c}.${d}.slice(0, limit).map((${b}) => ${b}.${a});
}
`;
}

function pick(random: Random, choices: readonly string[]): string {
  return choices[Math.floor(random() * choices.length)] ?? "";
}

function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
}

/** The Park-Miller generator, which gives neither 0 nor 1. */
function seeded(seed: number): Random {
  let state = seed;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}
