// The owner's door: numbered requests, each answered by events and then a reply or an error.
import type { Socket } from "node:net";
import { z } from "zod";
import { failureOf } from "../gate/failures.ts";
import { type Method, methods, type Params, type Replies } from "../wire/api.ts";
import type { Frame } from "../wire/client.ts";
import { Failure } from "../wire/result.ts";
import { type Door, type Exchange, HANDLERS, type Host, owing } from "./methods.ts";

const request = z.object({ id: z.number(), method: z.string(), params: z.unknown() });
const SCHEMAS: { [M in Method]: z.ZodType<Params<M>> } = methods;

export function serveApi(host: Host, socket: Socket): Door {
  const gone = new AbortController();
  const cancelled = new AbortController();
  const send = (frame: Frame): Promise<void> | undefined => {
    const { promise, resolve } = Promise.withResolvers<void>();
    return socket.write(`${JSON.stringify(frame)}\n`, () => resolve()) ? undefined : promise;
  };

  function receive(line: string): void {
    const { id, method, params } = request.parse(JSON.parse(line));
    const emit = (event: unknown): Promise<void> | undefined => send({ id, event });
    const answering = dispatch(method, params, {
      host,
      gate: host.gate,
      gone: gone.signal,
      cancelled,
      emit,
    }).then(
      (reply) => send({ id, reply }),
      (error: unknown) => {
        const { code, message } = failureOf(host.gate, error);
        return send({ id, error: { code, message } });
      },
    );
    void owing(host, answering);
  }
  return { receive, close: () => gone.abort() };
}

async function dispatch(method: string, params: unknown, exchange: Exchange<Method>): Promise<unknown> {
  if (isMethod(method)) return handle(method, params, exchange);
  throw new Failure("unavailable", "The running host is older than this command.\nRun: interlock stop");
}

function handle<M extends Method>(
  method: M,
  params: unknown,
  exchange: Exchange<M>,
): Replies[M] | Promise<Replies[M]> {
  const parsed = SCHEMAS[method].safeParse(params);
  if (parsed.success) return HANDLERS[method](parsed.data, exchange);
  const faults = parsed.error.issues.map((issue) => {
    const message = issue.code === "invalid_key" ? issue.issues[0]?.message : issue.message;
    return `${issue.path.join(".")}: ${message}`;
  });
  throw new Failure("invalid_input", `${faults.join("; ")}.\nSee this command's --help.`);
}

function isMethod(method: string): method is Method {
  return Object.hasOwn(methods, method);
}
