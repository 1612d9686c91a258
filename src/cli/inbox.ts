// The live inbox: one request at a time, oldest first, and one key for each answer.
import { emitKeypressEvents, type Key } from "node:readline";
import { createInterface } from "node:readline/promises";
import type { RequestView } from "../wire/api.ts";
import type { Call } from "../wire/client.ts";
import { messageOf } from "../wire/result.ts";
import { visible } from "../wire/visible.ts";
import { approvalOf, card, outcomeOf } from "./card.ts";
import { complain, paint, print } from "./print.ts";

const FEWEST_DIFF_LINES = 6;
/** A key that was meant for one card must not approve the next: one pressed twice, or as the card is answered elsewhere. */
const DOUBLE_PRESS_MS = 250;
const SETTLE_MS = 600;
/** The keys that save rules, each with how long those last. */
const ALWAYS = new Map<string, number | "session" | undefined>([
  ["a", undefined],
  ["e", undefined],
  ["h", 3_600_000],
  ["t", "session"],
]);

/** Resolves when the owner quits, the host stops, or `until` says that it is enough. */
export async function inbox(
  call: Call,
  until: (request: RequestView) => boolean = () => false,
): Promise<void> {
  const open = new Map<string, RequestView>();
  const done = Promise.withResolvers<void>();
  let current: RequestView | undefined;
  let busy = false;
  let deafUntil = 0;

  function show(request = open.values().next().value, whole = false): void {
    current = request;
    if (!request) return print(paint("dim", "Nothing is waiting. Requests appear here; q quits."));
    // The heading must be on the screen when the key is pressed, so it is repeated under a long card.
    const room = process.stdout.rows - 4;
    const lines = card(
      request,
      whole ? Infinity : Math.max(FEWEST_DIFF_LINES, room - card(request, 0).length),
    );
    const reminder = lines.length > room ? lines.slice(0, 1) : [];
    const others = open.size > 1 ? `  [s] skip (${open.size - 1} more)` : "";
    const always = request.always ? "  [a] always" : "";
    const terms = request.always?.rules.length
      ? ["  always, but: [h] for an hour  [t] for this session  [e] edit the rule first"]
      : [];
    print(
      "",
      ...lines,
      ...reminder,
      paint("bold", `  [y] yes, once${always}  [n] no  [r] no, with a note${others}  [q] quit`),
      ...terms,
    );
  }

  function update(requests: RequestView[]): void {
    for (const request of requests.toReversed()) {
      if (request.state === "asked") open.set(request.id, request);
      else open.delete(request.id);
      if (request.outcome) print(outcomeOf(request));
      if (until(request)) return done.resolve();
    }
    if (busy || (current && open.has(current.id))) return;
    if (current) deafUntil = Date.now() + SETTLE_MS;
    if (current || open.size > 0 || requests.length === 0) show();
  }

  async function answer(request: RequestView, key: string | undefined): Promise<void> {
    const { id } = request;
    if (key === "d") return show(request, true);
    if (key === "s") {
      if (open.delete(id)) open.set(id, request);
    } else if (key === "y" || (key !== undefined && ALWAYS.has(key) && request.always)) {
      const rules = key === "e" ? await editRules(request.always?.rules ?? []) : undefined;
      if (rules?.length === 0) return show(request);
      const approved = await call("request.approve", {
        id,
        always: key === "y" ? undefined : { rules, lasts: ALWAYS.get(key) },
      });
      // An outcome is told as it comes.
      print(...approvalOf(approved).slice(0, approved.outcome ? -1 : undefined));
      if (until(approved)) return;
    } else if (key === "n" || key === "r") {
      if (
        until(
          await call("request.deny", {
            id,
            note: key === "r" ? await readLine("Note for the agent: ") : undefined,
          }),
        )
      )
        return;
    } else return;
    deafUntil = Date.now() + DOUBLE_PRESS_MS;
    show();
  }

  function onKey(_text: string | undefined, { name, ctrl, meta }: Key): void {
    if (busy) return;
    if (name === "q" || (ctrl && (name === "c" || name === "d"))) return done.resolve();
    if (!current || ctrl || meta) return;
    if ((name === "y" || ALWAYS.has(name ?? "")) && Date.now() < deafUntil) {
      // A key that is held down goes on being ignored.
      deafUntil = Math.max(deafUntil, Date.now() + DOUBLE_PRESS_MS);
      return;
    }
    busy = true;
    void answer(current, name)
      .catch((error: unknown) => {
        complain(messageOf(error));
        show();
      })
      .finally(() => (busy = false));
  }

  emitKeypressEvents(process.stdin);
  process.stdin.setRawMode(true).on("keypress", onKey).resume();
  try {
    await Promise.race([
      done.promise,
      call("request.watch", {}, update).then(() => complain("The host stopped.")),
    ]);
  } finally {
    process.stdin.setRawMode(false).off("keypress", onKey).pause();
  }
}

/** A rule that is cleared is left out. */
async function editRules(offered: string[]): Promise<string[]> {
  const rules: string[] = [];
  for (const pattern of offered) rules.push((await readLine("allow ", visible(pattern))) ?? "");
  return rules.filter(Boolean);
}

async function readLine(prompt: string, start = ""): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stdout });
  try {
    const typed = lines.question(`  ${prompt}`);
    lines.write(start);
    return (await typed).trim() || undefined;
  } finally {
    lines.close();
    process.stdin.setRawMode(true).resume();
  }
}
