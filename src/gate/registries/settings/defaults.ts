// Where a tool gets packages when nothing tells it otherwise. The tool is asked, so no list of hosts is kept here.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { LIMITS } from "../../../base/limits.ts";

import { splitLogin } from "./entries.ts";
import type { Reader } from "./reader.ts";

export interface Default {
  tool: string;
  url: string;
}

interface Question {
  tool: string;
  /** The first that answers counts. */
  commands: string[];
  /** The answer is the first URL after this. */
  after?: string;
}

const NPM = "npm config get registry";
const YARN = "yarn config get registry";
const QUESTIONS: Record<string, Question> = {
  "package.json": { tool: "npm", commands: [NPM] },
  npm: { tool: "npm", commands: [NPM] },
  pnpm: { tool: "npm", commands: [NPM, "pnpm config get registry"] },
  yarn: { tool: "npm", commands: [YARN] },
  // Outside a project, `yarn` is most often Yarn 1, which has the same default.
  berry: { tool: "yarn", commands: ["yarn config get npmRegistryServer", YARN] },
  pip: { tool: "pip", commands: ["pip3 install --help", "pip install --help"], after: "--index-url" },
  uv: { tool: "uv", commands: ["uv pip install --help"], after: "--default-index" },
  go: { tool: "go", commands: ["go env GOPROXY"] },
};

/** What version managers need to find a program. No variable that holds a token or loads code is among them. */
const PASSED = /^(?:XDG_\w+|(?:ASDF|MISE)_\w+_DIR|(?:VOLTA|COREPACK|PNPM)_HOME|PYENV_ROOT|GOPROXY|GOENV)$/;
const OFFLINE = {
  COREPACK_ENABLE_NETWORK: "0",
  GOTOOLCHAIN: "local",
  MISE_OFFLINE: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  YARN_ENABLE_TELEMETRY: "0",
  npm_config_update_notifier: "false",
  npm_config_logs_max: "0",
  // Help text would break a URL at the end of a line.
  COLUMNS: "1000",
};

/** `settled` are the tools for which the owner has set a default. */
export async function defaultsOf(reader: Reader, used: string[], settled: string[]): Promise<Default[]> {
  const questions = used
    .flatMap((name) => QUESTIONS[name] ?? [])
    .filter(({ tool }) => !settled.includes(tool));
  const { home, shell } = reader.owner;
  const passed = Object.entries(shell).filter(
    ([name, value]) => PASSED.test(name) && value && !(value.startsWith("/") && reader.inProject(value)),
  );
  const env = { ...Object.fromEntries(passed), ...OFFLINE, HOME: home, PATH: reader.searchPath };

  const outputs = new Map<string, Promise<string>>();
  const run = async (command: string): Promise<string> => {
    const [name = "", ...args] = command.split(" ");
    const program = reader.program(name);
    if (!program) return "";
    const options = { cwd: "/", env, timeout: LIMITS.askToolMs, killSignal: "SIGKILL" } as const;
    return promisify(execFile)(program, args, options).then(
      ({ stdout }) => stdout,
      () => "",
    );
  };
  const ask = async ({ tool, commands, after = "" }: Question): Promise<Default[]> => {
    for (const command of commands) {
      if (!outputs.has(command)) outputs.set(command, run(command));
      const output = (await outputs.get(command)) ?? "";
      const url = new RegExp(`${after}[^]{0,200}?(https?://[^\\s,|)>]+)`).exec(output)?.[1];
      if (url) return [{ tool, url: splitLogin(url).url }];
    }
    return [];
  };
  const answers = (await Promise.all(questions.map(ask))).flat();
  return [...new Map(answers.map((answer) => [`${answer.tool} ${answer.url}`, answer])).values()];
}
