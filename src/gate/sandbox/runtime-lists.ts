// Turns a layout into the lists of paths that sandbox-runtime takes.
import { readdirSync } from "node:fs";
import type {
  FsReadRestrictionConfig,
  FsWriteRestrictionConfig,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-schemas.js";
import { isWithin } from "../../policy/path-pattern.ts";
import { Failure } from "../../wire/result.ts";
import type { Access } from "../files/guards.ts";
import { statOf } from "../files/resolve.ts";
import type { Layout, Site } from "./sandbox.ts";

export interface Lists {
  readConfig: FsReadRestrictionConfig;
  writeConfig: FsWriteRestrictionConfig;
}

const DEVICES = "null zero random urandom fd stdin stdout stderr dtracehelper autofs_nowait".split(" ");
/** On macOS /dev is the machine's own, with the owner's terminals in it, and /System leads to the data volume. */
const MACHINE: Record<Access | "replaced", string[]> =
  process.platform === "darwin"
    ? {
        replaced: [],
        hidden: ["/System/Volumes/Data"],
        read: ["/private/var/db/timezone", "/private/var/db/dyld", "/private/var/db/xcode_select_link"],
        write: DEVICES.map((name) => `/dev/${name}`),
      }
    : { replaced: ["/dev", "/proc"], hidden: [], read: [], write: [] };

/**
 * The library allows every read that is not denied, so each top folder is denied and the layout is
 * opened within them. Only its literal lists are used: the others take `*` and `[` in a name for a glob.
 * Where it cannot nest as the layout does, the outer denial wins.
 */
export function listsOf(site: Site, { system, mounts, privateFolders = [] }: Layout): Lists {
  const having = (access: Access): string[] => [
    ...MACHINE[access],
    ...mounts.filter((mount) => mount.access === access).map(({ path }) => path),
  ];
  const writable = [site.privateHome, site.privateTmp, ...having("write")];
  const readable = [...system, site.support, ...having("read"), ...writable];
  const ownersOwn = privateFolders
    .map(({ path }) => path)
    .filter((path) => readable.some((open) => isWithin(open, path)) && statOf(path));
  // The library would follow a link, and deny what it leads to.
  const tops = readdirSync("/", { withFileTypes: true })
    .filter((entry) => !entry.isSymbolicLink())
    .map(({ name }) => `/${name}`)
    .filter((path) => ![...MACHINE.replaced, ...readable].some((open) => isWithin(open, path)));
  const unwritable = [...system, ...having("read"), ...having("hidden")].filter((path) =>
    writable.some((folder) => folder !== path && isWithin(folder, path)),
  );

  // The library would misspell such a name, and so leave its file unguarded.
  const odd = [...readable, ...having("hidden")].find((path) => /[\p{Cc}\p{Cs}]/u.test(path));
  if (odd !== undefined) {
    throw new Failure(
      "unavailable",
      `This sandbox cannot guard ${JSON.stringify(odd)}, whose name is not plain UTF-8 text.\nThe owner can rename it.`,
    );
  }
  return {
    readConfig: {
      denyOnly: [],
      literalDenyOnly: [...tops, ...having("hidden"), ...ownersOwn],
      literalAllowWithinDeny: readable,
    },
    writeConfig: {
      allowOnly: [],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      literalDenyWithinAllow: unwritable,
    },
  };
}
