import { Argument, type Command } from "commander";
import { define } from "../options.ts";
import { print } from "../print.ts";

/** The library's own script needs the bash-completion package, and evaluates what has been typed. */
const BASH = String.raw`_interlock() {
  local IFS=$'\n'
  COMPREPLY=($(interlock complete -- "${"$"}{COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1 | grep -v '^:'))
}
complete -o default -F _interlock interlock`;

/** Comes last, because the hidden `complete`, which the scripts call, is made from the other commands. */
export async function addCompletion(program: Command): Promise<void> {
  if (process.argv[2] === "complete") {
    const { default: tab } = await import("@bomb.sh/tab/commander");
    tab(program, { completionCommandName: "completion" });
    return;
  }
  define(
    program,
    "completion",
    "print a script that completes commands in your shell",
    "completion bash >> ~/.bashrc",
  )
    .addArgument(new Argument("<shell>", "your shell").choices(["bash", "zsh", "fish"]))
    .action(async (shell: string) => {
      if (shell === "bash") print(BASH);
      else (await import("@bomb.sh/tab")).default.setup("interlock", "interlock", shell);
    });
}
