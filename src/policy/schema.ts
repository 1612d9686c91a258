// The format of policy.yaml: its type, its validation and policy.schema.json all come from here.
import { z } from "zod";
import { grant, name, variableName } from "../wire/api.ts";
import { EFFECTS } from "../wire/names.ts";
import { messageOf } from "../wire/result.ts";
import { BUILT_IN_RULES } from "./built-in.ts";
import { parseException, parsePattern } from "./pattern.ts";
import type { Rule } from "./rule.ts";

export const POLICY_VERSION = 1;

const absolutePath = z.string().regex(/^\//, "must be an absolute path");

/** YAML reads a key with nothing after it as null, which is what deleting a list's last line leaves. */
function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const rule = z
  .strictObject(
    {
      allow: z.string().optional().describe("A pattern, such as net(example.com)."),
      ask: z.string().optional().describe("A pattern, such as run(git push)."),
      deny: z.string().optional().describe("A pattern, such as read(secrets/**)."),
      except: listOf(z.string()).describe("What the rule leaves out, such as secrets/README.md."),
      agent: name.optional().describe("The one agent that the rule applies to."),
      reason: z.string().optional().describe("Shown to whoever runs into the rule."),
    },
    {
      error: ({ code }) =>
        code === "invalid_type" ? "write a rule as in: - deny: read(secrets/**)" : undefined,
    },
  )
  .transform((entry, context): Rule => {
    try {
      const [effect, ...others] = EFFECTS.filter((each) => entry[each] !== undefined);
      if (!effect || others.length > 0) throw new Error("a rule has exactly one of allow, ask and deny");
      const pattern = entry[effect] ?? "";
      const { kind } = parsePattern(pattern);
      for (const exception of entry.except) parseException(kind, exception);
      return { effect, pattern, except: entry.except, agent: entry.agent, reason: entry.reason };
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
      return z.NEVER;
    }
  });

/** A key with nothing after it is an empty map, as with `listOf`. */
function byName<Item extends z.ZodType>(item: Item): z.ZodType<Map<string, z.output<Item>>> {
  return z
    .record(name, item)
    .nullish()
    .transform((items) => new Map(Object.entries(items ?? {})));
}

const worktree = z.strictObject({
  path: absolutePath,
  branch: z.string(),
  base: z.string().describe("The branch that it is merged into."),
  gitFolder: absolutePath.describe("Where git keeps its HEAD and index."),
  createdAt: z.string(),
});

const project = z.strictObject({
  path: absolutePath.describe("The project's folder."),
  grants: z.array(grant).default(["read", "write"]),
  rules: listOf(rule),
  removedRules: listOf(
    z.enum(
      BUILT_IN_RULES.map((each) => each.pattern),
      "is not a built-in rule",
    ),
  ).describe("Built-in rules that do not apply here."),
  env: z
    .record(variableName, z.string("must be text; put it in quotes").regex(/^[^\0]*$/))
    .nullish()
    .transform((env) => env ?? {})
    .describe("Variables for the project's commands."),
  searchPath: z
    .string()
    .default("/usr/local/bin:/usr/bin:/bin")
    .describe("The PATH of the project's commands."),
  gitFolders: listOf(absolutePath).describe("Where git keeps its data, if .git is a file."),
  worktreeFiles: listOf(z.string()).describe("Ignored files that each new worktree gets a copy of."),
  worktrees: byName(worktree).describe("Kept by interlock worktree."),
  proxy: z
    .strictObject({
      http: z.url({ protocol: /^https?$/ }).optional(),
      https: z.url({ protocol: /^https?$/ }).optional(),
      except: z.string().optional().describe("Hosts that are reached directly, as in NO_PROXY."),
    })
    .optional()
    .describe("The upstream proxy that allowed connections go through."),
});

export const policySchema = z.strictObject({
  version: z.literal(
    POLICY_VERSION,
    `the file needs the line "version: ${POLICY_VERSION}"; a higher number needs a newer Interlock`,
  ),
  expireAfterMinutes: z
    .number()
    .positive()
    .max(7 * 24 * 60)
    .default(30)
    .describe("How long a request waits for an answer."),
  notify: z.boolean().default(true).describe("Whether a request raises a desktop notification."),
  keepChangesDays: z.number().positive().default(14).describe("How long a change can be undone."),
  keepChangesMegabytes: z
    .number()
    .positive()
    .default(4096)
    .describe("The room for earlier versions of files. Past it, the oldest changes are forgotten."),
  rules: listOf(rule).describe("Rules for every project."),
  projects: byName(project),
});

export type Policy = z.output<typeof policySchema>;
export type Project = z.output<typeof project>;
export type Worktree = z.output<typeof worktree>;

export function policyJsonSchema(): string {
  return `${JSON.stringify(z.toJSONSchema(policySchema, { io: "input" }), undefined, 2)}\n`;
}
