import type { Command } from "commander";
import { messageOf } from "../../wire/result.ts";
import { visible } from "../../wire/visible.ts";
import { ownPlace } from "../clients/client.ts";
import { withHost } from "../host.ts";
import { commandLine, define, type InProject, projectOption, where } from "../options.ts";
import { heading, type Json, jsonOption, listing, report, say, table, warn } from "../print.ts";
import { showCommand } from "./exec.ts";

type Options = Json & InProject;

const clients = (): Promise<typeof import("../clients/connection.ts")> => import("../clients/connection.ts");

export function addWorktree(program: Command): void {
  const worktree = define(
    program,
    "worktree",
    "give a task its own branch and folder, under the project's policy",
    "worktree new fix-login",
    "exec --project app/fix-login -- 'npm test'",
    "worktree merge fix-login",
  );

  define(worktree, "new <name>", "make a worktree, and print its folder", "worktree new fix-login")
    .option("--from <ref>", "the branch or commit to start from; by default, the project's HEAD")
    .option("--no-setup", "do not run the project's set-up command")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(
      async (name: string, { from, setup, ...options }: Options & { from?: string; setup: boolean }) => {
        const params = { ...where(options), name, from, setUp: setup };
        const made = await withHost((call) =>
          call("worktree.new", params, (event) =>
            options.json && "stream" in event ? undefined : showCommand(event, true),
          ),
        );
        report(options, made, ({ path }) => [visible(path)]);
        made.warnings.forEach(warn);
        if (made.setup && made.setup.exitCode !== 0) {
          const cause =
            made.setup.exitCode === undefined
              ? made.setup.text.split("\n")[0]
              : `Exit code ${made.setup.exitCode}.`;
          warn(
            `The worktree is made, but its set-up command failed. ${cause}\nSee: interlock worktree setup`,
          );
          process.exitCode = 1;
        }
        try {
          const connections = (await clients()).connectWorktree(ownPlace(), made);
          for (const { client, guarded, gaps } of connections)
            if (!guarded) warn(`${client} is not fully guarded there. ${gaps.join(" ")}`);
        } catch (error) {
          warn(`Agent programs are not connected to it: ${messageOf(error)}`);
        }
        if (!options.json)
          say(`Work there, or with --project ${made.id}. Then: interlock worktree merge ${made.id}`);
      },
    );

  define(worktree, "list", "list the worktrees", "worktree list")
    .addOption(projectOption("only this project's"))
    .addOption(jsonOption())
    .action(async ({ project, ...options }: Options) => {
      listing(
        options,
        await withHost((call) => call("worktree.list", { project })),
        "No worktrees yet. Run: interlock worktree new NAME",
        (worktrees) =>
          table([
            heading("NAME", "FROM", "PATH"),
            ...worktrees.map(({ id, base, path, missing }) => [
              id,
              visible(base),
              visible(path) + (missing ? " (gone)" : ""),
            ]),
          ]),
      );
    });

  define(
    worktree,
    "merge [name]",
    "merge its work, committed or not, into the branch that it came from",
    "worktree merge fix-login -m 'Fix the login form'",
  )
    .option("-m, --message <text>", "for the commit of what is uncommitted")
    .option("--into <branch>", "another branch, which the project's folder must be on")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(
      async (
        name: string | undefined,
        { into, message, ...options }: Options & { into?: string; message?: string },
      ) => {
        const params = {
          ...where(options),
          name,
          into,
          message,
          clientFiles: (await clients()).untouchedFiles(ownPlace()),
        };
        const merged = await withHost((call) => call("worktree.merge", params));
        report(options, merged, ({ id, into: branch, paths: { length } }) => [
          length === 0
            ? `${visible(branch)} already has all of ${id}.`
            : `Merged ${id} into ${visible(branch)}: ${length} ${length === 1 ? "file" : "files"} changed.`,
        ]);
        merged.warnings.forEach(warn);
        if (!options.json) say(`Next: interlock worktree rm ${merged.id}`);
      },
    );

  define(
    worktree,
    "rm [name]",
    "remove a worktree and its branch, unless work would be lost",
    "worktree rm fix-login",
  )
    .option("--discard", "remove it even so; the work is kept on its branch, or set aside")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(
      async (name: string | undefined, { discard = false, ...options }: Options & { discard?: boolean }) => {
        const { connections, disconnect, untouchedFiles } = await clients();
        const params = { ...where(options), name, discard, clientFiles: untouchedFiles(ownPlace()) };
        const removed = await withHost((call) => call("worktree.remove", params));
        report(options, removed, ({ id, kept: { branch, folder } }) => [
          `Removed ${id}.`,
          ...(branch ? [`Its work is kept on the branch ${branch}.`] : []),
          ...(folder ? [`Its folder is kept in ${visible(folder)}, until you delete that.`] : []),
        ]);
        removed.warnings.forEach(warn);
        for (const { client, project } of connections(ownPlace()))
          if (project === removed.id) disconnect(ownPlace(), client, project);
      },
    );

  define(
    worktree,
    "setup [command...]",
    "choose the command that is run in the sandbox of each new worktree, or show it",
    "worktree setup 'pnpm install'",
    "worktree setup ''",
  )
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (words: string[], options: Options) => {
      const params = { ...where(options), command: words.length > 0 ? commandLine(words) : undefined };
      const setup = await withHost((call) => call("worktree.setup", params));
      report(options, setup, ({ command }) => (command === null ? [] : [visible(command)]));
      if (setup.command === null && !options.json)
        say("No command is run. Run: interlock worktree setup 'npm ci'");
    });

  define(
    worktree,
    "files [patterns...]",
    "choose the ignored files that new worktrees get a copy of, or list them",
    "worktree files .env 'config/*.local.json'",
    "worktree files --remove .env",
  )
    .option("--remove <patterns...>", "take patterns off the list")
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (add: string[], { remove = [], ...options }: Options & { remove?: string[] }) => {
      const patterns = await withHost((call) => call("worktree.files", { ...where(options), add, remove }));
      listing(
        options,
        patterns.map((id) => ({ id })),
        "No files are copied. Run: interlock worktree files .env",
        () => patterns.map((pattern) => visible(pattern)),
      );
    });
}
