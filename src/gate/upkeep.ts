// What a host does by itself: settle what the last one left, then expire and prune as time passes.
import { resume } from "./call.ts";
import { settleChanges } from "./files/transaction.ts";
import type { Gate } from "./gate.ts";
import type { CallRecord } from "./record/calls.ts";
import { readJournal } from "./record/journal.ts";
import { expireRequests, expiry, withdraw } from "./requests.ts";

export function startUpkeep(gate: Gate): void {
  const tolerantly = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      gate.log.error({ err: error }, "upkeep failed");
    }
  };
  for (const call of gate.calls.open()) tolerantly(() => recover(gate, call));
  const chores: [everyMs: number, chore: () => void][] = [
    [1000, () => expireRequests(gate)],
    [3_600_000, () => gate.calls.prune()],
  ];
  for (const [everyMs, chore] of chores) {
    tolerantly(chore);
    const timer = setInterval(tolerantly, everyMs, chore).unref();
    gate.closing.addEventListener("abort", () => clearInterval(timer));
  }
}

/** A call that had started is never run again. One that had not goes on from where it was. */
function recover(gate: Gate, call: CallRecord): void {
  const { id, state } = call;
  if (state === "started") {
    const changes = readJournal(gate.database, id);
    const files =
      changes.length > 0 ? settleChanges(id, changes) : "It may have done some, all or none of its work.";
    const text = `The host went down while this call was under way. ${files}\nCheck how things stand before you repeat it.`;
    gate.calls.finish(call, { code: "outcome_unknown", id, text });
  } else if (call.input === null) {
    if (!withdraw(gate, call, "its command ended")) gate.calls.finish(call, expiry(call));
  } else if (state === "approved") {
    if ((call.expiresAt ?? 0) < Date.now()) gate.calls.finish(call, expiry(call));
    else void resume(gate, call);
  }
}
