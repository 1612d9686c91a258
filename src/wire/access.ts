// What a project's commands get of the owner's machine: env files, registries, and git's keys.
import { z } from "zod";
import { where } from "./changes.ts";
import { PACKAGE_TOOLS, TOPICS } from "./names.ts";

export const envFile = z.union(
  [
    z.enum(["stand-in", "masked"]),
    z.strictObject({
      keys: z.array(z.string().regex(/^[\w.-]+$/)),
      whileHarmless: z
        .boolean()
        .optional()
        .describe("Show each only while its value is plainly no secret, or leads only to this machine."),
      samples: z
        .record(z.string(), z.string())
        .optional()
        .describe("Values that count as no secret, since the project's sample file has them."),
    }),
  ],
  "write stand-in, masked or { keys: [NAME] }",
);
export type EnvFile = z.infer<typeof envFile>;

export const registry = z.strictObject({
  tool: z.enum(PACKAGE_TOOLS).describe("Whose setting it is. npm's also serves pnpm and Yarn 1."),
  url: z
    .url({ protocol: /^https?$/ })
    .regex(
      /^(?=[!-~]+$)\w+:\/\/[\w.:[\]-]+(\/[^?#"'\\]*)?$/,
      "a registry's URL starts with https://, and holds no password and no query",
    ),
  name: z
    .string()
    .regex(/^@?[\w.-]+$/)
    .optional()
    .describe("default, an npm @scope, or the name of an index. With none, it only has a token."),
  explicit: z.boolean().optional().describe("For uv: only packages that name this index come from it."),
});
export type Registry = z.infer<typeof registry>;

export interface SecretView {
  id: string;
  /** Nothing, if it does not open. */
  mask: string | null;
  storedAt: string;
}

export interface RegistryView extends Registry {
  id: string;
  token: boolean;
}

export interface EnvFileView {
  /** Its path in the project. */
  id: string;
  choice: EnvFile;
}

export interface Proposal {
  /** Of all that a yes would change. */
  digest: string;
  changes: { topic: (typeof TOPICS)[number]; text: string }[];
  /** What a yes would turn on, and what in it could be misused. */
  grants: string[];
  risks: string[];
  /** Those that commands see in any case. */
  toolchains: string[];
  /** What could not be proposed, and why. */
  notes: string[];
  /** If the team's profile is among the changes: its digest, and how it differs from the one that was accepted. */
  profile: { digest: string; diff: string } | null;
  /** The digest of the profile that is accepted already. */
  accepted: string | null;
}

/** The owner's variables. They serve this one request, and only what a proposal names is kept. */
export const shell = z.record(z.string(), z.string());
const proposing = { ...where, shell, topics: z.array(z.enum(TOPICS)) };

export const accessMethods = {
  "project.propose": z.strictObject(proposing),
  /** Refused if the proposal is no longer the one that was shown. */
  "project.accept": z.strictObject({ ...proposing, digest: z.string() }),
  /** The project's settings as a profile for its team. */
  "project.profile": z.strictObject(where),
  "project.envFiles": z.strictObject({ ...where, paths: z.array(z.string()), choice: envFile.optional() }),
  "registry.add": z.strictObject({ ...where, registry, token: z.string().optional() }),
  "registry.list": z.strictObject(where),
  "registry.remove": z.strictObject({ ...where, url: z.string() }),
  "vault.list": z.strictObject({}),
  "vault.rotate": z.strictObject({}),
};

export interface AccessReplies {
  "project.propose": Proposal;
  "project.accept": null;
  "project.profile": string;
  "project.envFiles": EnvFileView[];
  "registry.add": RegistryView;
  "registry.list": RegistryView[];
  "registry.remove": RegistryView[];
  "vault.list": SecretView[];
  "vault.rotate": { sealed: number; unopened: number; keyPlace: string };
}
