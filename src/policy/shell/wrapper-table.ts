// Programs whose job is to run another command.
import type { Syntax } from "./arguments.ts";

export interface Wrapper extends Syntax {
  /**
   * It finds the command on PATH as the shell does, and adds nothing of its own. Its list of options is
   * then complete: with any other, the command is in doubt.
   */
  plain?: true;
  /** Words between the options and the command, such as the duration of `timeout`. */
  operands?: number;
  /** `NAME=value` words may stand before the command. */
  assigns?: true;
  /** Options with which it runs nothing. */
  inert?: string;
  /** Options that name the folder to run in. */
  moves?: string;
  /** The command is a package, which may carry a version. */
  fetches?: true;
}

export const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    builtin: { plain: true },
    command: { plain: true, flags: "-v -V", inert: "-v -V" },
    exec: { plain: true },
    env: { plain: true, valued: "-u --unset -C --chdir", moves: "-C --chdir", assigns: true },
    nice: { plain: true, valued: "-n --adjustment", counts: true },
    ionice: { plain: true, flags: "-t", valued: "-c --class -n --classdata" },
    nohup: { plain: true },
    stdbuf: { plain: true, valued: "-i -o -e --input --output --error" },
    time: { plain: true, flags: "-p -v --verbose --portability", valued: "-f --format" },
    timeout: {
      plain: true,
      flags: "--foreground --preserve-status -v --verbose",
      valued: "-s --signal -k --kill-after",
      operands: 1,
    },
    xargs: {
      plain: true,
      flags: "-0 --null -r --no-run-if-empty -t --verbose -x --exit",
      valued: "-d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars",
      suffixed: "-i --replace -l --max-lines",
    },

    busybox: {},
    corepack: {},
    doas: { valued: "-u -C" },
    flock: { valued: "-w --timeout -E --conflict-exit-code", operands: 1 },
    setsid: {},
    sudo: { valued: "-u --user -g --group -C -D --chdir -h -p -R -T -U", assigns: true },
    watch: { valued: "-n --interval" },
    bunx: { valued: "-p --package", fetches: true },
    "cross-env": { assigns: true },
    dotenv: { valued: "-e -v -c -f --file" },
    "env-cmd": { valued: "-f --file -e --environments -r --rc-file" },
    npx: { valued: "-p --package -w --workspace --prefix", fetches: true },
    pnpx: { valued: "--package", fetches: true },
    sail: {},
    spring: {},
    uvx: { valued: "--from --with -p --python", fetches: true },
    "bundle exec": {},
    "doppler run": { valued: "-p --project -c --config" },
    "dotenv run": {},
    "dotenvx run": { valued: "-e --env -f --env-file" },
    "npm exec": { valued: "--package -w --workspace" },
    "pdm run": {},
    "pipenv run": {},
    "pipx run": { valued: "--spec" },
    "pnpm dlx": {},
    "pnpm exec": {},
    "poetry run": {},
    "python -m": {},
    "python3 -m": {},
    "uv run": { valued: "--with -p --python --project --directory --group --extra --env-file --package" },
    "yarn dlx": {},
    "yarn exec": {},
  } satisfies Record<string, Wrapper>),
);

/** Options that are not listed above, with a value that must not be taken for the command. */
export const UNLISTED_VALUED = "-a --arg-file -o --output -J -R -S";
