export function onTerminal(): boolean {
  return process.stdin.isTTY && process.stdout.isTTY;
}

export async function confirmed(): Promise<boolean> {
  const { createInterface } = await import("node:readline/promises");
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question.
  const answer = await lines.question("Apply this? [y/N] ").catch(() => "");
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}
