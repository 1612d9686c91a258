// Signs a commit as git would have, with the key that the owner named.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { withHome } from "../../policy/path-pattern.ts";
import type { Project } from "../../policy/schema.ts";
import { Failure } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import { signingKeyOf } from "../git/settings.ts";
import { ownersShell, requireTrusted, runAsOwner, type Shell } from "./owner.ts";

type Signing = NonNullable<Project["signing"]>;

const ID = String.raw`[\da-f]{40}(?:[\da-f]{24})?`;
const PERSON = String.raw`[^<>\n]*<[^<>\n]*> \d+ [-+]\d{4}\n`;
/** All that git puts in a commit that is not signed yet. A tag and a push certificate start otherwise. */
const COMMIT = new RegExp(
  String.raw`^tree (${ID})\n(?:parent ${ID}\n)*author ${PERSON}committer ${PERSON}(?:[a-z-]+ [^\n]*\n(?: [^\n]*\n)*)*\n[^\0]*$`,
);

/** The tree of a commit object. Nothing, for anything else. */
export function treeOf(object: Buffer): string | undefined {
  return COMMIT.exec(object.toString("latin1"))?.[1];
}

export async function signCommit(
  gate: Gate,
  project: Project,
  root: string,
  commit: Buffer,
): Promise<string> {
  const { signing } = project;
  const now = await signingKeyOf(root, gate.places.home);
  if (!signing || now.format !== signing.format || now.key !== signing.key)
    throw new Failure(
      "not_authorized",
      "Git now names another key than the one that the owner allowed.\nThe owner can run: interlock project add .",
    );
  requireTrusted(gate, [signing.program]);
  const shell = { ...ownersShell(gate, project), ...(signing.keyring && { GNUPGHOME: signing.keyring }) };
  const folder = mkdtempSync(join(gate.places.scratch, "sign-"));
  try {
    return await (signing.format === "ssh" ? withSsh : withGpg)(signing, shell, commit, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Files, not pipes, because that is all that other makers' programs are sure to take. */
async function withSsh(
  { key, program }: Signing,
  shell: Shell,
  commit: Buffer,
  folder: string,
): Promise<string> {
  const [literal, file, keyFile] = [
    /^(?:key::|(?=ssh-))(.*)/s.exec(key)?.[1],
    join(folder, "commit"),
    join(folder, "key"),
  ];
  writeFileSync(file, commit);
  if (literal) writeFileSync(keyFile, literal, { mode: 0o600 });
  const named = literal ? [keyFile, "-U"] : [withHome(key, shell["HOME"] ?? "")];
  const { failure } = await runAsOwner(
    [program, "-Y", "sign", "-n", "git", "-f", ...named, file],
    shell,
    LIMITS.signMs,
  );
  if (failure)
    throw unsigned(failure, "load the key with ssh-add, and then run any interlock command in that shell");
  return readFileSync(`${file}.sig`, "utf8");
}

async function withGpg({ key, program }: Signing, shell: Shell, commit: Buffer): Promise<string> {
  const { output, failure } = await runAsOwner(
    [program, "--status-fd=2", "-bsau", key],
    shell,
    LIMITS.signMs,
    commit,
  );
  if (failure) throw unsigned(failure, "unlock the key, by signing something themselves");
  return output;
}

function unsigned(cause: string, mend: string): Failure {
  return new Failure("unavailable", `The commit could not be signed: ${cause}\nThe owner can ${mend}.`);
}
