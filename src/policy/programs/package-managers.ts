// The package scripts and programs that the words of a package manager or a task runner ask for.
import { type Arguments, argumentsOf, listed, type Syntax } from "../shell/arguments.ts";
import { ANY_WORD, type Field, literal, wildcardOf } from "../shell/field.ts";
import { type Launch, type Launcher, sourceOf, unversioned, type Where } from "./launch.ts";

interface Manager extends Syntax {
  moves: string;
  selects: string;
  /** Options for every package, and for the root. */
  all: string;
  root: string;
  /** Its own subcommands, besides those that all have. Without this list, a script is never a subcommand. */
  own?: string;
}

const QUIET = "-s --silent -q --quiet --verbose -y --yes --if-present --ignore-scripts --frozen-lockfile";
const OWN = `audit bin cache config create help info init licenses link list login logout ls outdated patch
  patch-commit rm remove tag un uninstall unlink view why`;

const MANAGERS: Record<string, Manager> = {
  npm: {
    flags: `${QUIET} -g --global -D --save-dev`,
    valued: "--loglevel --registry --userconfig --cache --script-shell --omit --include --package -c --call",
    moves: "-C --prefix",
    selects: "-w --workspace",
    all: "--workspaces --ws",
    root: "--include-workspace-root",
  },
  pnpm: {
    flags: `${QUIET} --stream --sequential --no-bail --aggregate-output -c --shell-mode`,
    valued: "--loglevel --reporter --workspace-concurrency --resume-from --package",
    moves: "-C --dir --prefix",
    selects: "-F --filter --filter-prod",
    all: "-r --recursive --parallel",
    root: "-w --workspace-root --include-workspace-root",
    own: "dedupe deploy env fetch import prune root setup store",
  },
  yarn: {
    flags: `${QUIET} -A --all -R --recursive -W --worktree -p --parallel -t --topological --topological-dev -i -v`,
    valued: "--from --include --exclude -j --jobs --mutex --cache-folder --package",
    moves: "--cwd",
    selects: "",
    all: "",
    root: "-T --top-level",
    own: "check dedupe global import npm plugin set",
  },
  bun: {
    flags: `${QUIET} -b --bun --watch --hot`,
    valued: "--env-file --shell --elide-lines",
    moves: "--cwd",
    selects: "-F --filter",
    all: "--workspaces",
    root: "",
    own: "pm repl",
  },
};

const RUNS = "run run-script rum urn";
const EXECUTES = "exec x dlx";
const INSTALLS = "install i in isntall ci clean-install add update up upgrade rebuild it install-test cit";
const INSTALLING = ["install", "prepublish", "prepare"];
/** Subcommands that run scripts by names of their own. */
const STANDS_FOR = new Map(
  Object.entries({
    test: ["test"],
    t: ["test"],
    tst: ["test"],
    it: ["test"],
    cit: ["test"],
    "install-test": ["test"],
    start: ["start"],
    stop: ["stop"],
    restart: ["restart", "stop", "start"],
    version: ["version"],
    pack: ["pack", "prepare"],
    publish: ["prepublishOnly", "pack", "prepare", "publish"],
  }),
);
/** Each unknown option in front may take a word, and so does `run` or `workspace`. */
const MOST_LEADING = 4;

export const packageManager: Launcher = (args, name) => {
  const manager = MANAGERS[name];
  const words = args.map((field) => (field.text === "-ws" ? { text: "--workspaces" } : field));
  return manager ? launchesOf(manager, words, { where: {}, depth: 0 }) : [];
};

interface Reading {
  where: Where;
  depth: number;
  /** The subcommand that has been passed. */
  after?: "run" | "exec" | undefined;
}

function launchesOf(manager: Manager, args: readonly Field[], reading: Reading): Launch[] {
  const { flags, valued, moves, selects, all, root, own } = manager;
  const syntax = { flags: `${flags} ${all} ${root}`, valued: `${valued} ${moves} ${selects}` };
  // npm takes its options from anywhere before `--`. The others leave all after a script's name to the script.
  const parsed = argumentsOf(args, { ...syntax, leading: own !== undefined });
  const where = whereOf(manager, parsed, reading.where);
  const [verb, ...rest] = parsed.operands;
  const further = (more: readonly Field[], how: Partial<Reading>): Launch[] =>
    reading.depth < MOST_LEADING
      ? launchesOf(manager, own === undefined ? [{ text: "--" }, ...more] : more, {
          ...reading,
          where,
          depth: reading.depth + 1,
          ...how,
        })
      : [];

  function asRead(): Launch[] {
    const name = literal(verb) ?? "";
    const passed = rest[0]?.text === "--" ? rest.slice(1) : rest;
    const named = (): Launch[] => {
      const line = own !== undefined && name ? { line: sourceOf([{ text: name }, ...passed]) } : {};
      return verb ? [{ scripts: [namesLike(verb)], args: passed, where, ...line }] : [];
    };
    if (reading.after === "run") return named();
    if (reading.after === "exec") return [{ line: executed(parsed), where }];
    if (listed(RUNS).has(name)) return further(rest, { after: "run" });
    if (listed(EXECUTES).has(name))
      return parsed.has("-c --call --shell-mode")
        ? [{ line: executed({ ...parsed, operands: rest }), where }]
        : further(rest, { after: "exec" });
    if (name === "workspace")
      return further(rest.slice(1), { where: { ...where, selectors: rest.slice(0, 1) } });
    if (name === "recursive") return further(rest, { where: { selectors: [], ...where } });
    if (name === "workspaces") {
      const every = { ...where, selectors: [], root: rest[0]?.text === "foreach" };
      if (every.root) return further(rest.slice(1), { where: every });
      return rest[0]?.text === "run" ? further(rest, { where: every }) : [];
    }
    if (manager === MANAGERS["bun"] && /^(build|test)$/.test(name)) return [];

    // Whether a subcommand gives way to a script of its name differs by version, as with `pnpm deploy` and `yarn ci`.
    const scripts = [...(STANDS_FOR.get(name) ?? []), ...(own !== undefined && name ? [name] : [])];
    const standing = scripts.length > 0 ? [{ scripts, args: passed, where }] : [];
    const isOwn = own === undefined ? name !== "" : [own, OWN].some((list) => listed(list).has(name));
    const installs = verb
      ? listed(INSTALLS).has(name)
      : manager === MANAGERS["yarn"] && args.every(isSetting);
    if (!installs) return isOwn || STANDS_FOR.has(name) ? standing : named();
    const whole = argumentsOf(args, syntax);
    const picked = whereOf(manager, whole, reading.where);
    const everywhere = { ...picked, selectors: picked.selectors ?? [], root: true };
    return [...standing, ...(skipsScripts(whole) ? [] : [{ scripts: INSTALLING, where: everywhere }])];
  }
  // The word after an option that is not known may be its value.
  const unsure =
    parsed.unlisted && verb && !reading.after && /^-[^=]+$/.test(args[args.indexOf(verb) - 1]?.text ?? "");
  return unsure && rest.length > 0 ? [...asRead(), ...further(rest, {})] : asRead();
}

function whereOf({ moves, selects, all, root }: Manager, parsed: Arguments, before: Where): Where {
  const selectors = [...(before.selectors ?? []), ...parsed.valuesOf(selects)];
  return {
    moves: [...(before.moves ?? []), ...parsed.valuesOf(moves)],
    selectors: selectors.length > 0 || parsed.has(all) ? selectors : before.selectors,
    root: parsed.has(root) || (before.root ?? false),
  };
}

/** yarn with nothing but these installs. */
function isSetting({ text }: Field): boolean {
  return !/^(-v|--version|-h|--help)$/.test(text);
}

function skipsScripts({ options, operands }: Arguments): boolean {
  const last = options.findLast(({ name }) => name.endsWith("-ignore-scripts"));
  const words = [last?.value, ...operands].map(literal);
  return last?.name === "--ignore-scripts" && !words.includes("false");
}

function executed({ has, valuesOf, operands }: Arguments): string {
  if (!has("-c --call --shell-mode")) return sourceOf(unversioned(operands));
  return [...valuesOf("-c --call"), ...operands].map(({ text, rough }) => rough ?? text).join(" ");
}

/** pnpm takes `/…/` for a regular expression. Its plain start stands for it, as one from an agent must not be run. */
function namesLike({ text, open, glob }: Field): string {
  if (/^\/.+\/$/.test(text))
    return text.includes("|") ? "*" : `*${/^\/\^?([\w:-]*)(?![?*{])/.exec(text)?.[1] ?? ""}*`;
  return open ? `${text}*` : glob ? wildcardOf(text) : text;
}

export const runAll: Launcher = (args) =>
  argumentsOf(args, { valued: "--max-parallel --npm-path" }).operands.map(({ text, open }) => {
    const [name = "", ...words] = text.trim().split(/\s+/);
    const passed = words.filter((word) => word !== "--").map((word) => ({ text: word }));
    return { scripts: [name.replace(/\{.*/s, "*") + (open ? "*" : "")], args: passed };
  });

const CONCURRENTLY: Syntax = {
  valued: `-n --names -c --prefix-colors -p --prefix -l --prefix-length -s --success -m --max-processes
    -t --timestamp-format --name-separator --hide --restart-tries --restart-after --kill-signal`,
};

export const concurrently: Launcher = (args) =>
  argumentsOf(args, CONCURRENTLY).operands.map(({ text, rough }) => ({
    line: (rough ?? text).replace(
      /^(npm|pnpm|yarn|bun):(\S+)/,
      (_, manager: string, name: string) => `${manager} run ${name.replace(/\(!.*/, "")}`,
    ),
  }));

const TASK_RUNNER: Syntax = {
  valued:
    "-F --filter --scope --cwd --concurrency --cache-dir --output-logs --log-order --env-mode --ui --ignore",
};

/** turbo and lerna. A task may name its package, as `web#build` does, and `//` is the root. */
export const taskRunner: Launcher = (args, name) => {
  const end = args.findIndex(({ text }) => text === "--");
  const { operands, valuesOf } = argumentsOf(end < 0 ? args : args.slice(0, end), TASK_RUNNER);
  const runs = /^(run|watch)$/.test(operands[0]?.text ?? "");
  if (!runs && name !== "turbo") return [];
  return operands.slice(runs ? 1 : 0).map((task) => {
    const at = task.text.indexOf("#");
    const selectors = at < 0 ? valuesOf("-F --filter --scope") : [{ text: task.text.slice(0, at) }];
    const root = selectors.some(({ text }) => text === "//");
    return {
      scripts: [namesLike({ ...task, text: task.text.slice(at + 1) })],
      turbo: name === "turbo",
      args: end < 0 ? [] : args.slice(end + 1),
      where: {
        moves: valuesOf("--cwd"),
        root,
        selectors: root && selectors.length === 1 ? undefined : selectors,
      },
    };
  });
};

export function nodeRun(args: readonly Field[]): Launch[] {
  if (!/^--run(=|$)/.test(args[0]?.text ?? "")) return [];
  const { valuesOf, operands } = argumentsOf(args, { valued: "--run" });
  return [{ scripts: [namesLike(valuesOf("--run")[0] ?? ANY_WORD)], args: operands }];
}
