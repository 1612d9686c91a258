/** Where a value is: keys of tables, and indexes of lists. */
export type Path = (string | number)[];

/** One syntax of config files. An edit leaves alone all text that it does not concern. */
export interface Format {
  /** What a new file starts from. */
  empty: string;
  parse: (text: string) => { data: unknown } | { brokenLine: number };
  /** Sets a value, making tables above it as needed. The index after a list's last appends. */
  put: (text: string, at: Path, value: unknown) => string;
  drop: (text: string, at: Path) => string;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(data: unknown, at: Path): unknown {
  return at.reduce((parent, key): unknown => {
    const found = typeof parent === "object" && parent !== null && Object.hasOwn(parent, key);
    return found ? Reflect.get(parent, key) : undefined;
  }, data);
}

/** A copy of `data` with `value` at that place, or with nothing there if `value` is undefined. */
export function withValue(data: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const child = withValue(valueAt(data, [key]), rest, value);
  if (Array.isArray(data)) return data.toSpliced(Number(key), 1, ...(child === undefined ? [] : [child]));
  const table = { ...(isTable(data) ? data : {}), [key]: child };
  if (child === undefined) delete table[key];
  return table;
}

export function lineEndOf(text: string): string {
  return text.includes("\r\n") ? "\r\n" : "\n";
}
