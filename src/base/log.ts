import { renameSync, statSync } from "node:fs";
import { type Logger, pino } from "pino";
import { errnoOf } from "../wire/result.ts";
import { LIMITS } from "./limits.ts";

export type Log = Logger;

/** JSON lines of ids, names, codes and times. Commands, arguments and contents never go in. */
export function openLog(file: string): Log {
  const destination = pino.destination({ dest: file, sync: true, mode: 0o600 });
  // A full disk must not take the host down through its log.
  destination.on("error", () => {});
  setInterval(() => {
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) < LIMITS.logBytes) return;
    renameSync(file, `${file}.1`);
    destination.reopen();
  }, 60_000).unref();
  return pino(
    {
      base: { pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { err: withoutMessage },
    },
    destination,
  );
}

/** An error's message may quote what an agent sent, so only its kind and its stack are kept. */
function withoutMessage(error: unknown): object {
  if (!(error instanceof Error)) return { type: typeof error };
  const frames = error.stack?.slice(String(error).length).match(/(?<=^ +at ).*/gm);
  return { type: error.name, code: errnoOf(error), frames };
}
