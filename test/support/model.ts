// A model on loopback that makes a fixed list of tool calls, one a turn, and keeps all that it is sent.
// It speaks Anthropic's Messages API and OpenAI's Responses API, free-form tool calls included.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** A string as `input` makes a free-form call. */
export interface ToolCall {
  name: string;
  namespace?: string;
  input: string | object;
}

export interface Model {
  url: string;
  /** The body of every request. */
  heard: string[];
  /** The tools that were offered in any request, those that code can call included. */
  offered: Set<string>;
  /** What each call of the script gave back. */
  results: Map<ToolCall, string>;
  close: () => void;
}

interface Tool {
  type?: string;
  name?: string;
  description?: string;
  tools?: Tool[];
}

interface Item {
  call_id?: string;
  tool_use_id?: string;
  output?: string | Item[];
  content?: string | Item[];
  text?: string;
  tools?: Tool[];
}

interface Request {
  model: string;
  tools?: Tool[];
  messages?: Item[];
  input?: Item[];
}

export async function startModel(script: ToolCall[]): Promise<Model> {
  const heard: string[] = [];
  const offered = new Set<string>();
  const results = new Map<ToolCall, string>();

  function answer(request: Request): { type: string }[] {
    const items =
      request.input ??
      request.messages?.flatMap(({ content }) => (Array.isArray(content) ? content : [])) ??
      [];
    const tools = [request, ...items].flatMap((holder) => holder.tools ?? []);
    for (const name of tools.flatMap(namesOf)) offered.add(name);
    for (const item of items) {
      const call = script.find((_, index) => idOf(index) === (item.call_id ?? item.tool_use_id));
      const output = item.output ?? item.content;
      if (call && output !== undefined) results.set(call, textOf(output));
    }
    // A request without tools is the program's own business, such as naming the session.
    const call = tools.length > 0 ? script[results.size] : undefined;
    return (request.input ? response : message)(idOf(results.size), call, request.model);
  }

  const server = createServer((incoming, outgoing) => {
    void text(incoming).then((body) => {
      heard.push(body);
      if (!/^\/v1\/(messages|responses)(\?|$)/.test(incoming.url ?? "")) return outgoing.writeHead(404).end();
      const events = answer(JSON.parse(body));
      outgoing.writeHead(200, { "content-type": "text/event-stream" });
      return outgoing.end(
        events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""),
      );
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  if (typeof address !== "object" || address === null) throw new Error("The model has no port.");
  return { url: `http://127.0.0.1:${address.port}`, heard, offered, results, close: () => server.close() };
}

function message(id: string, call: ToolCall | undefined, model: string) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = call
    ? [
        { type: "tool_use", id, name: call.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done." },
      ];
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function response(id: string, call: ToolCall | undefined) {
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item: outputItem(id, call) },
    { type: "response.completed", response: { id } },
  ];
}

function outputItem(id: string, call: ToolCall | undefined) {
  if (!call) return { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  const { input, ...target } = call;
  return typeof input === "string"
    ? { type: "custom_tool_call", call_id: id, ...target, input }
    : { type: "function_call", call_id: id, ...target, arguments: JSON.stringify(input) };
}

function namesOf(tool: Tool): string[] {
  if (tool.tools)
    return tool.tools
      .flatMap(namesOf)
      .map((name) => (tool.name === "functions" ? name : `${tool.name}__${name}`));
  const fromCode = tool.name === "exec" ? (tool.description?.match(/(?<=^### `)\w+/gm) ?? []) : [];
  return [tool.name ?? String(tool.type), ...fromCode];
}

function textOf(output: string | Item[]): string {
  return typeof output === "string" ? output : output.map((part) => part.text ?? "").join("\n");
}

function idOf(index: number): string {
  return `call_${index}`;
}
