// A ref is a file of its own, or else a line of `packed-refs`, as gitrepository-layout(5) says.
const LOOSE = /^(.*\.git(?:\/modules\/.+?)?)\/(refs\/.+)$/s;

/** The file in which a ref would be packed. */
export function packedRefsOf(path: string): string | undefined {
  const [, folder, ref] = LOOSE.exec(path) ?? [];
  return folder && ref && !folder.endsWith("/logs") ? `${folder}/packed-refs` : undefined;
}

/** What the ref's own file would hold. */
export function packedRefOf(packed: Buffer | undefined, path: string): Buffer | undefined {
  const end = packed?.indexOf(` ${LOOSE.exec(path)?.[2]}\n`) ?? -1;
  return packed && end >= 0
    ? Buffer.concat([packed.subarray(packed.lastIndexOf("\n", end) + 1, end), Buffer.from("\n")])
    : undefined;
}

export function packsNothing(packed: Buffer): boolean {
  return /^(#.*\n)?$/.test(packed.toString("latin1"));
}
