// Waiting for a call that takes time, and telling how it stands when the caller can wait no longer.
import type { Result } from "../wire/result.ts";
import type { Audience, Gate } from "./gate.ts";
import type { Call, CallRecord } from "./record/calls.ts";
import { cancel, viewRequest } from "./requests.ts";

export interface Attendance {
  waitMs: number;
  /** Fires when the caller stops listening, for whatever reason. */
  gone?: AbortSignal | undefined;
  /** Fires when the caller no longer wants the call made. Merely going away is not that. */
  cancelled?: AbortSignal | undefined;
  audience?: Audience | undefined;
}

/** A background command's output is gathered for this long before it counts as news. */
const TICK_MS = 1000;

/** Follows a call for the caller who made it. */
export async function attend(gate: Gate, call: Call, attendance: Attendance): Promise<Result> {
  const { cancelled, audience } = attendance;
  const onCancel = (): void => {
    cancel(gate, call, "its caller cancelled it").catch((error: unknown) =>
      gate.log.error({ err: error }, "cancel failed"),
    );
  };
  cancelled?.addEventListener("abort", onCancel);
  if (audience) gate.audience.set(call.id, audience);
  const record = audience?.asked && gate.calls.get(call.id);
  if (record?.state === "asked") audience?.asked?.(viewRequest(record));
  try {
    return await collect(gate, call.id, attendance, "start");
  } finally {
    cancelled?.removeEventListener("abort", onCancel);
    if (gate.audience.get(call.id) === audience) gate.audience.delete(call.id);
  }
}

/** `enough` says what ends the wait for a background command: that it has started, or has printed more. */
export async function collect(
  gate: Gate,
  id: string,
  { waitMs, gone }: Attendance,
  enough: "start" | "news",
): Promise<Result> {
  const began = Date.now();
  for (;;) {
    const record = gate.calls.get(id);
    if (!record) throw new Error("a call that was recorded is missing");
    if (record.result) return record.question ? { ...record.result, id } : record.result;
    const command = gate.commands.get(id);
    const waited = Date.now() - began;
    if (command?.background && enough === "start" && command.running) {
      return {
        code: "ok",
        id,
        text: `Started in the background as ${id}. Read its output with wait; end it with stop.`,
      };
    }
    if (gone?.aborted) return pending(record);
    const news = command?.background && command.hasNews && waited >= TICK_MS;
    // What has started is about to finish or to be stopped, so a stopping host still has a result for it.
    const abandoned = gate.closing.aborted && record.state !== "started";
    const launching = command?.background && !command.running;
    if (news || abandoned || (waited >= waitMs && !launching)) return command?.progress() ?? pending(record);
    await gate.calls.changed(id, Math.min(TICK_MS, Math.max(1, waitMs - waited)), gone);
  }
}

function pending({ id, state, question, expiresAt }: CallRecord): Result {
  const next = `Call wait with {"id":"${id}"} for the result.`;
  if (state !== "asked") return { code: "pending", id, text: `This call is under way. ${next}` };
  const minutes = Math.ceil(((expiresAt ?? 0) - Date.now()) / 60_000);
  const asked = `The owner has been asked, and nothing has run yet. They can answer for another ${minutes} min with: interlock approve ${id}`;
  return {
    code: "pending",
    id,
    text: `${question?.reasons.join("\n")}\n${asked}\n${next} You may do other work meanwhile.`,
  };
}
