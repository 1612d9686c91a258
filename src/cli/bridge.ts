// `interlock mcp`: carries an MCP client's lines to the host and back. It runs on any Node and loads
// no library. Clients do not restart a server that exits, so it outlives the host: it connects
// again, and sends again what was unanswered. Each call carries a key, so none can run twice.
import type { Socket } from "node:net";
import { parseArgs } from "node:util";
import { onLines } from "../base/socket.ts";
import type { Hello, Welcome } from "../wire/api.ts";
import { NAME, NAME_RULE } from "../wire/names.ts";
import { CALL_KEY, messageOf, tried } from "../wire/result.ts";
import { reachHost } from "./host.ts";

interface Message {
  id?: unknown;
  method?: string;
  params?: { requestId?: unknown; _meta?: object };
}

const MOST_SENDS = 3;
const REPLAY_ID = "interlock/replay";

const opening = openingFrom(process.argv.slice(3));
const session = `${process.pid}-${Date.now()}-${Math.random()}`;
const unanswered = new Map<unknown, { message: Message; sends: number }>();
/** The opening exchange of the 2025 revision, which a new connection must hear again. */
const handshake: Message[] = [];
let connection: Promise<Socket | undefined> | undefined;
let calls = 0;
let inputOpen = true;
let welcomed = false;

process.stdout.on("error", () => process.exit(0));
connection = open();
try {
  await onLines(process.stdin, (line) => (line.trim() ? fromClient(line) : undefined));
} catch (error) {
  quit(messageOf(error), 1);
}
inputOpen = false;
if (welcomed) exitIfDone();

function fromClient(line: string): void {
  const message = parse(line);
  if (!message) return answerWithError(null, -32_700, "Not a JSON object");
  if (typeof message.id === "object") return answerWithError(null, -32_600, "An id is a string or a number");
  const { id, method, params } = message;
  if (method === "tools/call" && params) {
    message.params = { ...params, _meta: { ...params._meta, [CALL_KEY]: `${session}-${++calls}` } };
  }
  if (method === "notifications/cancelled") unanswered.delete(params?.requestId);
  // A subscription stays open for good, and is no reason to start a host that was stopped.
  if (id !== undefined && method && method !== "subscriptions/listen")
    unanswered.set(id, { message, sends: 0 });
  send(message);
  if (method === "notifications/initialized") handshake.push(message);
}

function send(message: Message): void {
  const waiting = unanswered.get(message.id);
  if (waiting && ++waiting.sends > MOST_SENDS) {
    return answerWithError(
      message.id,
      -32_603,
      "outcome_unknown: The host went down each time. Check how things stand.",
    );
  }
  void (connection ??= open()).then((socket) => socket?.write(`${JSON.stringify(message)}\n`));
}

async function open(): Promise<Socket | undefined> {
  const greeting = [opening, ...handshake].map((message) => `${JSON.stringify(message)}\n`).join("");
  try {
    const socket = await reachHost();
    socket.write(greeting);
    void relay(socket).then(reopen, reopen);
    return socket;
  } catch (error) {
    if (!welcomed) quit(messageOf(error), 1);
    connection = undefined;
    for (const id of unanswered.keys()) answerWithError(id, -32_603, `outcome_unknown: ${messageOf(error)}`);
    return undefined;
  }
}

function relay(socket: Socket): Promise<void> {
  let lines = 0;
  return onLines(socket, (line) => (lines++ === 0 ? onWelcome(JSON.parse(line)) : fromHost(line)));
}

function onWelcome({ project, error }: Welcome): void {
  if (error && !welcomed) quit(error, 1);
  opening.project ??= project;
  welcomed = true;
  exitIfDone();
}

function fromHost(line: string): void {
  const { id, method, error }: Message & { error?: unknown } = JSON.parse(line);
  if (id === REPLAY_ID) return;
  const asked = method ? undefined : unanswered.get(id)?.message;
  if (asked?.method === "initialize" && !error) handshake.unshift({ ...asked, id: REPLAY_ID });
  if (asked) unanswered.delete(id);
  process.stdout.write(`${line}\n`, exitIfDone);
}

function reopen(): void {
  connection = undefined;
  for (const { message } of unanswered.values()) send(message);
  exitIfDone();
}

function answerWithError(id: unknown, code: number, message: string): void {
  unanswered.delete(id);
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } })}\n`, exitIfDone);
}

function exitIfDone(): void {
  if (!inputOpen && unanswered.size === 0 && process.stdout.writableLength === 0) process.exit(0);
}

function parse(line: string): Message | undefined {
  const text = line.trimStart();
  return text.startsWith("{") ? tried((): Message => JSON.parse(text)) : undefined;
}

function openingFrom(args: string[]): Extract<Hello, { door: "mcp" }> {
  try {
    const text = { type: "string" } as const;
    const {
      project,
      agent = "mcp",
      wait = "50",
    } = parseArgs({ args, options: { project: text, agent: text, wait: text } }).values;
    if (!NAME.test(agent)) throw new Error(`--agent: ${NAME_RULE}`);
    if (!/^\d{1,4}(\.\d+)?$/.test(wait)) throw new Error("--wait takes a number of seconds, under 10000");
    return {
      door: "mcp",
      sshAgent: process.env["SSH_AUTH_SOCK"],
      project,
      cwd: process.cwd(),
      agent,
      waitSeconds: Number(wait),
    };
  } catch (error) {
    return quit(`${messageOf(error)}\nSee: interlock mcp --help`, 2);
  }
}

function quit(message: string, exitCode: number): never {
  console.error(message);
  process.exit(exitCode);
}
