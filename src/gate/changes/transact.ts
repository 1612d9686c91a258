// The one way that the host changes a project's files: journal, apply, record, all in one turn.
import { Failure, type Result, withNotes } from "../../wire/result.ts";
import { failed } from "../failures.ts";
import { sameState } from "../files/state.ts";
import { applyChanges, type FileChange, settleChanges, type Transaction } from "../files/transaction.ts";
import type { Gate } from "../gate.ts";
import { type Call, type Judged, newId } from "../record/calls.ts";
import { bytesOf } from "./blobs.ts";
import { SET_ASIDE } from "./history.ts";
import { readJournal } from "./journal.ts";

export interface Edits {
  changes: FileChange[];
  /** What to tell the caller once they are made. */
  text: string;
  /** The change that they are part of, if that is not the call's own. */
  partOf?: string;
}

/** Throws only if the call could not be recorded as started, and then nothing has happened. */
export function transact(gate: Gate, call: Call, verdict: Judged, { changes, text, partOf }: Edits): Result {
  gate.calls.start(call, verdict, changes);
  try {
    applyChanges(transactionOf(gate, call, changes));
  } catch (error) {
    return gate.calls.finish(call, failed(gate, error));
  }
  const change = changes.some(({ before, after }) => !sameState(before, after))
    ? (partOf ?? call.id)
    : undefined;
  return gate.calls.finish(call, { code: "ok", text: withNotes(text, changeNote(change)), change }, () =>
    record(gate, { ...call, id: partOf ?? call.id }, verdict.summary, changes),
  );
}

/** Mends what a command did, as a call of its own, and returns that call's id. It throws if it could not. */
export function transactAfter(
  gate: Gate,
  { id, project, agent }: Call,
  summary: string,
  edits: Edits,
): string {
  const call = { id: newId(), project, agent, tool: SET_ASIDE };
  const reason = `What the command ${id} did could not stand.`;
  const { code, text } = transact(gate, call, { effect: "deny", rule: null, reason, summary }, edits);
  if (code !== "ok") throw new Failure(code, text);
  return call.id;
}

/** Finishes a call that a crash cut off while it was changing files. Returns whether it was one. */
export function settleCut(gate: Gate, call: Call, told: (files: string) => Result): boolean {
  const changes = readJournal(gate.database, call.id);
  if (changes.length === 0) return false;
  const { complete, text } = settleChanges(transactionOf(gate, call, changes));
  if (complete)
    gate.calls.finish(call, { ...told(text), change: call.id }, () =>
      record(gate, call, "cut off by a crash", changes),
    );
  else gate.calls.finish(call, told(text));
  return true;
}

/** Clients show a model the text alone, so the text has to name the change. */
export function changeNote(change: string | undefined): string[] {
  return change === undefined ? [] : [`change ${change}`];
}

function transactionOf({ database }: Gate, { id }: Call, changes: FileChange[]): Transaction {
  return { id, changes, read: (state) => bytesOf(database, state) };
}

function record(gate: Gate, call: Call, summary: string, changes: FileChange[]): void {
  gate.recorder.record(
    { ...call, summary: gate.audit.mask(summary), at: Date.now(), overlapped: [], services: [] },
    changes,
  );
}
