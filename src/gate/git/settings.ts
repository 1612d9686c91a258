// What the owner's git would do in a checkout: how it signs, and where it fetches from.
import type { Project } from "../../policy/schema.ts";
import { git } from "./run.ts";

export interface Setting {
  /** Whether it is from the owner's own files, not the repository's. */
  owners: boolean;
  key: string;
  value: string;
}

/** In the order that git reads them, so the last of a key wins. */
export async function settingsOf(root: string, home: string, keys: string): Promise<Setting[]> {
  const fields =
    (await git(root, home, ["config", "--includes", "--show-scope", "-z", "--get-regexp", keys])) ?? [];
  return fields.flatMap((field, index) => {
    const [key = "", ...lines] = field.split("\n");
    const owners = ["global", "system"].includes(fields[index - 1] ?? "");
    return index % 2 === 1 ? { owners, key, value: lines.length > 0 ? lines.join("\n") : "true" } : [];
  });
}

/** Settings that come by variables win over those of every file. `first` is how many there are already. */
export function asVariables(settings: Pick<Setting, "key" | "value">[], first = 0): Record<string, string> {
  const pairs = settings.flatMap(({ key, value }, index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...Object.fromEntries(pairs), GIT_CONFIG_COUNT: String(first + settings.length) };
}

export function valueIn(settings: Setting[], ...keys: string[]): string | undefined {
  return settings.findLast(({ key }) => keys.includes(key))?.value;
}

/** Where a remote is fetched from, after `insteadOf`. Empty if there is no such remote. */
export async function remoteUrlOf(root: string, home: string, name: string): Promise<string> {
  return (await git(root, home, ["remote", "get-url", "--", name]))?.[0]?.trim() ?? "";
}

export interface SigningKey {
  /** Whether commits are signed without being asked to. */
  always: boolean;
  format: NonNullable<Project["signing"]>["format"];
  key: string | undefined;
  /** Only the owner's own files can name it. */
  program: string;
}

export async function signingKeyOf(root: string, home: string): Promise<SigningKey> {
  const settings = await settingsOf(
    root,
    home,
    String.raw`^(commit\.gpgsign|gpg\..*|user\.(signingkey|name|email))$`,
  );
  const format =
    (["ssh", "x509"] as const).find((each) => each === valueIn(settings, "gpg.format")) ?? "openpgp";
  const owners = settings.filter((setting) => setting.owners);
  const email = valueIn(settings, "user.email");
  // With no key named, gpg looks for the committer's.
  const committer =
    format !== "ssh" && email ? `${valueIn(settings, "user.name") ?? ""} <${email}>`.trim() : undefined;
  return {
    always: /^(true|yes|on|1)$/i.test(valueIn(settings, "commit.gpgsign") ?? ""),
    format,
    key: valueIn(settings, "user.signingkey") || committer,
    program:
      valueIn(owners, `gpg.${format}.program`, ...(format === "openpgp" ? ["gpg.program"] : [])) ??
      { ssh: "ssh-keygen", openpgp: "gpg", x509: "gpgsm" }[format],
  };
}
