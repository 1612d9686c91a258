import { Command, CommanderError } from "commander";
import { VERSION } from "../base/installation.ts";
import { Failure, messageOf } from "../wire/result.ts";
import { addApprovals } from "./commands/approvals.ts";
import { addAudit } from "./commands/audit.ts";
import { addChanges } from "./commands/changes.ts";
import { addCheck } from "./commands/check.ts";
import { addCompletion } from "./commands/completion.ts";
import { addConnect } from "./commands/connect.ts";
import { addDemo } from "./commands/demo.ts";
import { addDoctor } from "./commands/doctor.ts";
import { addExec } from "./commands/exec.ts";
import { addImport } from "./commands/import.ts";
import { addMcp } from "./commands/mcp.ts";
import { addOutside } from "./commands/outside.ts";
import { addPort } from "./commands/port.ts";
import { addProject } from "./commands/project.ts";
import { addRegistry } from "./commands/registry.ts";
import { addRule } from "./commands/rule.ts";
import { addStatus } from "./commands/status.ts";
import { addStop } from "./commands/stop.ts";
import { addUndo } from "./commands/undo.ts";
import { addUp } from "./commands/up.ts";
import { addVault } from "./commands/vault.ts";
import { addWatch } from "./commands/watch.ts";
import { addWorktree } from "./commands/worktree.ts";
import { beQuiet, complain } from "./print.ts";

const START = `Example:
  interlock demo              see the gate at work; needs no key
  interlock project add .     let agents work in this folder
  interlock connect claude    put Claude Code behind the gate
  interlock watch             answer its questions
`;

const program = new Command("interlock")
  .description("Lets AI agents work on your machine, inside a boundary that holds on every call.")
  .version(VERSION)
  .option("-q, --quiet", "print only results and errors")
  .option("-v, --verbose", "print the cause of an error in full")
  .addHelpText("before", START)
  .showHelpAfterError("See --help.")
  .exitOverride()
  .on("option:quiet", beQuiet);

const GROUPS = {
  "Getting started:": [addDemo, addConnect],
  "Policy:": [addProject, addRule, addRegistry, addOutside, addCheck, addImport],
  "Requests and records:": [addWatch, addApprovals, addAudit],
  "Review and undo:": [addChanges, addUndo],
  "Through the gate:": [addExec, addMcp, addPort, addWorktree],
  "The host:": [addUp, addStatus, addStop, addDoctor, addVault],
};
for (const [group, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(group);
  for (const add of commands) add(program);
}
await addCompletion(program);

process.stdout.on("error", () => process.exit());
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    complain(program.opts()["verbose"] && error instanceof Error ? String(error.stack) : messageOf(error));
    process.exitCode = error instanceof Failure && error.code === "invalid_input" ? 2 : 1;
  }
}
