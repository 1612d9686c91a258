// What an allow rule lets through, or fails to, that its words do not show.
import { basename } from "node:path";
import type { OutsidePattern } from "./outside/pattern.ts";
import { parsePattern } from "./pattern.ts";
import { isInterpreter, runsAnything } from "./programs/interpreters.ts";
import { useOf } from "./programs/read-only.ts";
import { runsProjectFiles, scriptOf } from "./programs/scripts.ts";
import type { Rule } from "./rule.ts";
import { amountsToRoot } from "./services.ts";
import { listed } from "./shell/arguments.ts";
import { unwrap } from "./shell/wrappers.ts";

/** What is so, and what to do about it. */
export type Caution = [text: string, mend: string];

/** With the right arguments, each of these runs any command or writes any file. */
const POWERFUL = "docker podman kubectl git sed tar rsync curl wget cp mv ln tee dd install vi vim sqlite3";
const NARROW = "Name its subcommand or script too.";

export function cautionAbout({
  effect,
  pattern,
  bound,
}: Pick<Rule, "effect" | "pattern" | "bound">): Caution | undefined {
  const parsed = effect === "allow" ? parsePattern(pattern) : undefined;
  if (
    parsed?.kind === "net" &&
    /^\*(\.[^.]+)?$/.test(parsed.net.host) &&
    !/\.(localhost|test|example|internal)$/.test(parsed.net.host)
  )
    return ["Commands can send the project to any server.", "Name the domains."];
  if (parsed?.kind === "net" && amountsToRoot({ ...parsed.net, port: parsed.net.port ?? 0 }))
    return [
      "Its clients can do all that you can, so it counts as leaving the sandbox: it needs the terminal grant, and each command asks.",
      "Allow outside(COMMAND) instead.",
    ];
  if (parsed?.kind === "write" && /^~?\/\*\*$|^~\/?$/.test(parsed.path))
    return ["Agents can change your start-up files, and so run anything as you.", "Name a folder."];
  return parsed?.kind === "outside" ? aboutProgram(parsed.outside, bound ?? false) : undefined;
}

function aboutProgram(
  { program, args, variables, closed }: OutsidePattern,
  bound: boolean,
): Caution | undefined {
  const name = basename(program);
  const fields = [{ text: name }, ...args];
  const bare = args.length === 0 && !closed;
  const inProject = program.includes("/") && !/^[/~]/.test(program);
  const wrapping = unwrap(fields);
  if (variables.some(({ value }) => value.includes("*")))
    return ["The variable can be set to anything, which can make a program run any code.", "Give its value."];
  if (bare && name.includes("*") && !inProject)
    return [
      "It lets out every program that fits, which may be a shell or an interpreter.",
      "Name the programs.",
    ];
  if (wrapping?.role === "wrapper")
    return [`It lets nothing out: what ${name} runs is judged by itself.`, "Allow those commands."];
  if (isInterpreter(name) ? !closed && !scriptOf(name, args) : bare && runsAnything(name) && !wrapping?.plain)
    return [
      `${name} runs project files, and any code that it is given, so an agent can do anything that you can.`,
      NARROW,
    ];
  if (
    !bound &&
    (inProject || (runsProjectFiles(fields) && !(closed && isInterpreter(name) && !scriptOf(name, args))))
  ) {
    const what = inProject ? "It is a project file" : `${name} runs project files`;
    return [
      `${what}, which an agent can change. With --bind you are asked again when one has.`,
      "Add it again with --bind.",
    ];
  }
  if (bare && listed(POWERFUL).has(name))
    return [`With the right arguments, ${name} can run or overwrite anything.`, NARROW];
  if (bare && useOf(name, [{ text: "a" }, { text: "b" }])?.reads.some(({ shows }) => shows === "content"))
    return [
      `${name} can then read any file of yours that no rule denies. For the project's files it needs no rule.`,
      "Allow read(PATH) instead.",
    ];
  return undefined;
}
