import { asWord } from "../../base/quoted.ts";
import type { Field } from "../shell/field.ts";

/** Something that a command sets off, which the shell analysis cannot list for certain. */
export interface Launch {
  /** Wildcards for the names of package scripts. Each runs between its `pre` and `post` scripts. */
  scripts?: readonly string[];
  /** Added to the end of each of those. */
  args?: readonly Field[];
  /** A shell line that is run wherever there is no such script. */
  line?: string;
  where?: Where;
  /** The scripts are tasks of turbo, which first runs those that turbo.json says they depend on. */
  turbo?: boolean;
}

/** With none of these, it is the package that the command starts in. */
export interface Where {
  /** The folders that it changes to first, in order. */
  moves?: readonly Field[];
  /** What picks among the workspace's packages. An empty list picks them all. */
  selectors?: readonly Field[] | undefined;
  /** Whether it runs in the workspace's root. */
  root?: boolean;
}

export type Launcher = (args: readonly Field[], name: string) => Launch[];

/** Shell source that gives these words again. What is known only at run time stays so. */
export function sourceOf(fields: readonly Field[]): string {
  return fields
    .map(({ text, open }) => (open ? `${text && asWord(text)}"$UNKNOWN"` : asWord(text)))
    .join(" ");
}

/** The package `prisma@5` is run as `prisma`. */
export function unversioned(fields: readonly Field[]): readonly Field[] {
  const [first] = fields;
  return first && !first.open
    ? fields.with(0, { ...first, text: first.text.replace(/(?<=\w)@[^/]*$/, "") })
    : fields;
}
