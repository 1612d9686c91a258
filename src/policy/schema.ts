// The format of policy.yaml: its type, its validation and policy.schema.json all come from here.
import { z } from "zod";
import { envFile, registry } from "../wire/access.ts";
import { grant, variableName } from "../wire/api.ts";
import { name, profile, stance } from "../wire/rules.ts";
import { EFFECTS } from "../wire/names.ts";
import { messageOf } from "../wire/result.ts";
import { BUILT_IN_RULES } from "./built-in.ts";
import { checkExamples, type Examples } from "./examples.ts";
import { DEFAULT_STANCE } from "./outside/settings.ts";
import { parseException, parsePattern, type Pattern } from "./pattern.ts";
import type { Rule } from "./rule.ts";

export const POLICY_VERSION = 1;

const absolutePath = z.string().regex(/^\//, "must be an absolute path");

/** YAML reads a key with nothing after it as null, which is what deleting a list's last line leaves. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** Throws what is wrong with a rule. */
export function checkRule(rule: Rule, examples: Examples | undefined): Pattern {
  const { effect, except, bound, until, session } = rule;
  const pattern = parsePattern(rule.pattern);
  for (const exception of except) parseException(pattern.kind, exception);
  if (except.length > 0 && pattern.kind === "outside" && !pattern.outside.program)
    throw new Error("a rule on variables alone takes no except; write an ask or deny rule");
  if (bound && (effect !== "allow" || pattern.kind !== "outside"))
    throw new Error("only a rule that allows outside(…) can be bound");
  if ((until ?? session) !== undefined && effect !== "allow") throw new Error("only an allow rule can lapse");
  if (examples) checkExamples(rule, examples);
  return pattern;
}

const ruleEntry = z
  .strictObject(
    {
      allow: z.string().optional().describe("A pattern, such as net(example.com)."),
      ask: z.string().optional().describe("A pattern, such as run(git push)."),
      deny: z.string().optional().describe("A pattern, such as read(secrets/**)."),
      except: listOf(z.string()).describe("What the rule leaves out, such as secrets/README.md."),
      agent: name.optional().describe("The one agent that the rule applies to."),
      reason: z.string().optional().describe("Shown to whoever runs into the rule."),
      bound: z
        .boolean()
        .optional()
        .describe("Ask again once an agent has changed a file that the command runs."),
      until: z.iso
        .datetime({ offset: true, error: "write a time as in 2027-01-31T18:00:00Z" })
        .optional()
        .describe("When the rule lapses."),
      session: z
        .string()
        .optional()
        .describe("The agent's session that the rule lapses with. Kept by interlock approve."),
      examples: z
        .strictObject({ match: listOf(z.string()), notMatch: listOf(z.string()) })
        .optional()
        .describe("Commands, paths, domains or tools. The file is refused if one does not hold."),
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
      const { except, agent, reason, bound, until, session, examples } = entry;
      const parsed = { effect, pattern: entry[effect] ?? "", except, agent, reason, bound, until, session };
      checkRule(parsed, examples);
      return parsed;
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

/** The same, as a plain object. */
function recordOf<Item extends z.ZodType>(
  key: z.ZodString,
  item: Item,
): z.ZodType<Record<string, z.output<Item>>> {
  return z
    .record(key, item)
    .nullish()
    .transform((items) => items ?? {});
}

const pathInProject = z
  .string()
  .regex(
    /^(?!~)(?!(.*\/)?\.\.?(\/|$))[^/\p{C}]+(\/[^/\p{C}]+)*$/u,
    "give a path from the top of the project",
  );

const worktree = z.strictObject({
  path: absolutePath,
  branch: z.string(),
  base: z.string().describe("The branch that it is merged into."),
  gitFolder: absolutePath.describe("Where git keeps its HEAD and index."),
  createdAt: z.string(),
});

export const projectSchema = z.strictObject({
  path: absolutePath.describe("The project's folder."),
  grants: z.array(grant).default(["read", "write"]),
  rules: listOf(ruleEntry),
  removedRules: listOf(
    z.enum(
      BUILT_IN_RULES.map((each) => each.pattern),
      "is not a built-in rule",
    ),
  ).describe("Built-in rules that do not apply here."),
  env: recordOf(variableName, z.string("must be text; put it in quotes").regex(/^[^\0]*$/)).describe(
    "Variables for the project's commands.",
  ),
  envFiles: recordOf(pathInProject, envFile).describe("What commands find in each env file."),
  registries: listOf(registry).describe("Package registries. Their tokens are in the vault."),
  certificates: listOf(absolutePath).describe("PEM files of more authorities to trust."),
  toolchains: recordOf(variableName, absolutePath).describe("Where your shell says that toolchains are."),
  signing: z
    .strictObject({
      format: z.enum(["ssh", "openpgp", "x509"]),
      key: z
        .string()
        .regex(/^[^-\0][^\0]*$/)
        .describe("As in git's user.signingKey."),
      program: absolutePath,
      keyring: absolutePath.optional().describe("As in GNUPGHOME."),
    })
    .optional()
    .describe("How the host signs commits that are made in the sandbox."),
  remotes: recordOf(z.string().regex(/^[\w./-]+$/), z.string().regex(/^[^-\s]\S*$/)).describe(
    "The remotes that the host fetches from, with your credentials.",
  ),
  sshCommand: z.string().optional().describe("What the host runs in place of ssh, to fetch."),
  sshAgent: absolutePath.optional().describe("As in SSH_AUTH_SOCK. Only the host uses it."),
  searchPath: z
    .string()
    .default("/usr/local/bin:/usr/bin:/bin")
    .describe("The PATH of the project's commands."),
  gitFolders: listOf(absolutePath).describe("Where git keeps its data, if .git is a file."),
  worktreeFiles: listOf(z.string()).describe("Ignored files that each new worktree gets a copy of."),
  worktreeSetup: z.string().optional().describe("A command that is run in each new worktree."),
  profile: z
    .strictObject({ digest: z.string(), rules: listOf(z.string()), text: z.string() })
    .optional()
    .describe(
      "The team's profile that you accepted, and the ids of its rules. Kept by interlock project profile.",
    ),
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

/** As with `listOf`, a key with nothing after it is as good as none. */
function section<Shape extends z.ZodType>(shape: Shape): z.ZodType<z.output<Shape>> {
  return shape.nullish().transform((value) => value ?? shape.parse({}));
}

const outside = z.strictObject({
  security: stance.shape.security.default(DEFAULT_STANCE.security),
  ask: stance.shape.ask.default(DEFAULT_STANCE.ask),
  askFallback: stance.shape.askFallback.default(DEFAULT_STANCE.askFallback),
  runningAfterSeconds: z
    .number()
    .positive()
    .max(86_400)
    .default(10)
    .describe("When a command is reported as still running."),
  trustedFolders: listOf(absolutePath).describe(
    "Where safe bins and read-only programs may lie, besides /bin and /usr/bin.",
  ),
  safeBins: byName(section(profile)).describe(
    "More stream filters, each with the arguments that it may have.",
  ),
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
  outside: section(outside).describe("Commands that leave the sandbox."),
  agents: byName(section(z.strictObject({ outside: section(stance.partial()) }))).describe(
    "Settings for one agent. The stricter of its own and the host's holds.",
  ),
  rules: listOf(ruleEntry).describe("Rules for every project."),
  projects: byName(projectSchema),
});

export type Policy = z.output<typeof policySchema>;
export type Project = z.output<typeof projectSchema>;
export type Worktree = z.output<typeof worktree>;

/** The PATH that the project's commands get. */
export function searchPathOf({ env, searchPath }: Project): string {
  return env["PATH"] ?? searchPath;
}

export function policyJsonSchema(): string {
  return `${JSON.stringify(z.toJSONSchema(policySchema, { io: "input" }), undefined, 2)}\n`;
}
