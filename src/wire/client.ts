import type { Events, Method, Params, Replies } from "./api.ts";
import { type Code, Failure } from "./result.ts";

/** What the host sends, one to a line. */
export type Frame =
  | { id: number; event: unknown }
  | { id: number; reply: unknown }
  | { id: number; error: { code: Code; message: string } };

/** Any two-way carrier of lines. */
export interface Channel {
  send(line: string): void;
  lines: AsyncIterable<string>;
}

/** The next event is not read until a promise that the listener returns has settled. */
export type Call = <M extends Method>(
  method: M,
  params: Params<M>,
  onEvent?: (event: Events[M]) => unknown,
) => Promise<Replies[M]>;

interface Open {
  resolve(reply: unknown): void;
  reject(error: Error): void;
  onEvent?(event: unknown): unknown;
}

export function client(channel: Channel): Call {
  const open = new Map<number, Open>();
  let lastId = 0;
  let closed = false;

  async function receive(): Promise<void> {
    for await (const line of channel.lines) {
      const frame: Frame = JSON.parse(line);
      const call = open.get(frame.id);
      if ("event" in frame) {
        await call?.onEvent?.(frame.event);
        continue;
      }
      open.delete(frame.id);
      if ("error" in frame) call?.reject(new Failure(frame.error.code, frame.error.message));
      else call?.resolve(frame.reply);
    }
  }
  function close(): void {
    closed = true;
    for (const call of open.values()) call.reject(hostGone());
  }
  receive().then(close, close);

  return (method, params, onEvent) =>
    new Promise((resolve, reject) => {
      if (closed) throw hostGone();
      open.set(++lastId, { resolve, reject, onEvent });
      channel.send(JSON.stringify({ id: lastId, method, params }));
    });
}

function hostGone(): Failure {
  return new Failure(
    "outcome_unknown",
    "The host stopped before it answered, so this may or may not have happened.\nSee: interlock audit",
  );
}
