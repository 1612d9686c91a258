import { hash } from "node:crypto";
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import type { Project } from "../../policy/schema.ts";
import { PROFILE_FILE } from "../../wire/names.ts";
import { Failure } from "../../wire/result.ts";
import { statOf } from "../files/resolve.ts";
import { readTextFile } from "../files/text-file.ts";

const DIGEST_CHARS = 32;

/** The repository's profile, unless it has none or this very one is accepted. */
export function newProfileIn({ path, profile }: Project): { text: string; digest: string } | undefined {
  if (!statOf(join(path, PROFILE_FILE))) return undefined;
  const text = readTextFile(join(path, PROFILE_FILE))?.text;
  if (text === undefined)
    throw new Failure(
      "invalid_input",
      `${PROFILE_FILE} is no plain text file of up to ${LIMITS.settingsBytes / 1024} KB.`,
    );
  const digest = hash("sha256", text).slice(0, DIGEST_CHARS);
  return digest === profile?.digest ? undefined : { text, digest };
}
