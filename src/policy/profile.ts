// The format of the profile that a repository proposes to its team. Nothing in it counts until an owner accepts it.
import { z } from "zod";
import { grant } from "../wire/api.ts";
import { listOf, projectSchema } from "./schema.ts";

export const PROFILE_VERSION = 1;

const { envFiles, worktreeFiles, worktreeSetup, rules } = projectSchema.shape;

/** Left out are the owner's own keys and tokens, and variables, which also steer what runs outside the sandbox. */
export const profileSchema = z.strictObject({
  version: z.literal(
    PROFILE_VERSION,
    `the file needs the line "version: ${PROFILE_VERSION}"; a higher number needs a newer Interlock`,
  ),
  grants: listOf(grant),
  rules,
  envFiles,
  worktreeFiles,
  worktreeSetup,
});

export type Profile = z.output<typeof profileSchema>;
