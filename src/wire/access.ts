// What a project's commands get of the owner's machine: env files, registries, and git's keys.
import { z } from "zod";

export const envFile = z.union(
  [z.enum(["stand-in", "masked"]), z.strictObject({ keys: z.array(z.string().regex(/^[\w.-]+$/)) })],
  "write stand-in, masked or { keys: [NAME] }",
);
export type EnvFile = z.infer<typeof envFile>;

export const registry = z.strictObject({
  tool: z
    .enum(["npm", "yarn", "pip", "uv", "cargo"])
    .describe("Whose setting it is. npm's also serves pnpm and Yarn 1."),
  url: z
    .url({ protocol: /^https?$/ })
    .regex(
      /^(?=[!-~]+$)\w+:\/\/[\w.:[\]-]+(\/[^?#"'\\]*)?$/,
      "a registry's URL holds no password and no query",
    ),
  name: z
    .string()
    .regex(/^@?[\w.-]+$/)
    .optional()
    .describe("default, an npm @scope, or the name of an index. With none, it only has a token."),
  explicit: z.boolean().optional().describe("For uv: only packages that name this index come from it."),
});
export type Registry = z.infer<typeof registry>;
