/** Whether `text` fits a pattern in which `*` stands for any characters. It never backtracks. */
export function fits(pattern: string, text: string): boolean {
  if (!pattern.includes("*")) return pattern === text;
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop() ?? "";
  let from = text.startsWith(first) ? first.length : -1;
  for (const piece of middle) {
    const at = from < 0 ? -1 : text.indexOf(piece, from);
    from = at < 0 ? -1 : at + piece.length;
  }
  return from >= 0 && from <= text.length - last.length && text.endsWith(last);
}
