import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { NAME, NAME_RULE } from "../../wire/names.ts";
import { confirmed, onTerminal } from "../confirm.ts";
import { withHost } from "../host.ts";
import type { Format } from "../imports/source.ts";
import { define, type InProject, projectOption } from "../options.ts";
import { complain, type Json, jsonOption, print, say, toJson } from "../print.ts";

type Options = Json & InProject & { agent?: string; yes?: boolean; dryRun?: boolean };

export function addImport(program: Command): void {
  define(
    program,
    "import",
    "carry over the rules of OpenClaw, Claude Code or Codex, after a preview",
    "import claude .claude/settings.local.json",
    "import codex ~/.codex/rules/default.rules --agent codex",
    "import openclaw ~/.openclaw/exec-approvals.json --dry-run",
  )
    .addArgument(new Argument("<source>", "whose file it is").choices(["openclaw", "claude", "codex"]))
    .argument("<file>")
    .addOption(
      projectOption("for this project only; by default, the file's own project, or else every project"),
    )
    .option("--agent <name>", "for this agent only", agentName)
    .option("-y, --yes", "apply it without asking")
    .addOption(new Option("--dry-run", "only show the preview").conflicts("yes"))
    .addOption(jsonOption())
    .action(importFile);
}

function agentName(text: string): string {
  if (!NAME.test(text)) throw new InvalidArgumentError(`Here ${NAME_RULE}.`);
  return text;
}

async function importFile(format: Format, file: string, options: Options): Promise<void> {
  const { readSource } = await import("../imports/source.ts");
  const { planOf } = await import("../imports/plan.ts");
  const { describePreview, previewOf } = await import("../imports/preview.ts");
  const { change, preview } = await withHost(async (call) => {
    const source = await readSource(call, format, file, options);
    const plan = await planOf(call, source);
    const merge = await call("policy.merge", { ...plan.change, preview: true });
    return { change: plan.change, preview: previewOf(source, plan, merge) };
  });
  if (!options.json) print(...describePreview(preview));

  const changes = preview.added.length + preview.settings.length > 0;
  const canAsk = !options.json && onTerminal();
  const applied = changes && !options.dryRun && (options.yes ?? (canAsk ? await confirmed() : false));
  if (applied) await withHost((call) => call("policy.merge", { ...change, preview: false }));
  if (options.json) print(toJson({ ...preview, applied }, 2));

  if (applied) say("Imported. See: interlock rule list");
  else if (!changes) say("There is nothing to change.");
  else if (options.dryRun) say("Nothing was changed.");
  else {
    complain(canAsk ? "Nothing was changed." : "Nothing was changed. To apply it, add --yes.");
    process.exitCode = 1;
  }
}
