// Programs whose job is to run another command.
import { basename } from "node:path";

/** A command's words. One that is known only at run time is `undefined`. */
export type Words = readonly (string | undefined)[];

interface Wrapper {
  /** Options that take the next word as their value. */
  valued?: string;
  /** Words between the options and the command, such as the duration of `timeout`. */
  operands?: number;
  /** Options with which it runs nothing. */
  inert?: string;
}

const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    builtin: {},
    busybox: {},
    command: { inert: "-v -V" },
    corepack: {},
    doas: { valued: "-u -C" },
    env: { valued: "-u --unset -C --chdir" },
    exec: { valued: "-a" },
    flock: { valued: "-w --timeout -E --conflict-exit-code", operands: 1 },
    ionice: { valued: "-c --class -n --classdata" },
    nice: { valued: "-n --adjustment" },
    nohup: {},
    setsid: {},
    stdbuf: { valued: "-i -o -e" },
    sudo: { valued: "-u --user -g --group -C -D --chdir -h -p -R -T -U" },
    time: { valued: "-f --format -o --output" },
    timeout: { valued: "-s --signal -k --kill-after", operands: 1 },
    watch: { valued: "-n --interval" },
    xargs: { valued: "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s" },
    bunx: {},
    npx: { valued: "-p --package -w --workspace" },
    uvx: { valued: "--from --with -p --python" },
    "bundle exec": {},
    "npm exec": { valued: "--package -w --workspace" },
    "pipx run": { valued: "--spec" },
    "pnpm dlx": {},
    "pnpm exec": {},
    "poetry run": {},
    "python -m": {},
    "python3 -m": {},
    "uv run": { valued: "--with -p --python --project --directory --group --extra" },
    "yarn dlx": {},
    "yarn exec": {},
  }),
);

const SHELLS = new Set(["sh", "bash", "dash", "ksh", "zsh"]);
const SHELL: Wrapper = { valued: "-o +o -O +O --rcfile --init-file -eo -euo -euxo" };
const YARN: Wrapper = { valued: "--cwd --from --include --exclude -j --jobs" };
const FIND_ACTIONS = new Set<Words[number]>(["-exec", "-execdir", "-ok", "-okdir"]);

/** What a command is told to run: other commands as words, and scripts as text. */
export function unwrap(words: Words, input: string | undefined): (Words | string)[] {
  const program = basename(words[0] ?? "");
  if (program === "eval") return [words.slice(1).map(orUnknown).join(" ")];
  if (program === "source" || program === ".") return [words.slice(1)];
  if (program === "find") return findActions(words);
  if (SHELLS.has(program)) return shellWork(words.slice(1), input);
  if (program === "yarn") {
    const [verb, ...rest] = afterOptions(words.slice(1), YARN);
    if (verb === "workspace" || (verb === "workspaces" && rest[0] === "foreach"))
      return [[program, ...afterOptions(rest.slice(1), YARN)]];
  }
  const longer = WRAPPERS.get(`${program} ${words[1]}`);
  const wrapper = longer ?? WRAPPERS.get(program);
  return wrapper ? [afterOptions(words.slice(longer ? 2 : 1), wrapper)] : [];
}

function orUnknown(word: string | undefined): string {
  return word ?? "$UNKNOWN";
}

function afterOptions(args: Words, wrapper: Wrapper): Words {
  let index = 0;
  for (let word = args[0] ?? ""; /^[-+]|^\w+=/.test(word); word = args[index] ?? "") {
    if (wrapper.inert?.split(" ").includes(word)) return [];
    index += wrapper.valued?.split(" ").includes(word) ? 2 : 1;
  }
  return args.slice(index + (wrapper.operands ?? 0));
}

function shellWork(args: Words, input: string | undefined): (Words | string)[] {
  const operands = afterOptions(args, SHELL);
  const options = args.slice(0, args.length - operands.length);
  if (options.some((option) => /^-[a-z]*c/.test(option ?? ""))) return [orUnknown(operands[0])];
  return operands.length > 0 ? [operands] : [input ?? "$UNKNOWN"];
}

function findActions(words: Words): Words[] {
  const actions: Words[] = [];
  let action: Words[number][] | undefined;
  for (const word of words) {
    if (word === ";" || word === "+") action = undefined;
    else if (action) action.push(word);
    else if (FIND_ACTIONS.has(word)) actions.push((action = []));
  }
  return actions;
}
