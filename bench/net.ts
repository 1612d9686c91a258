// What each way out of the sandbox costs, beside a direct connection to the same server on loopback.
import { execFile } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { freePort, startServer } from "../test/support/real-project/server.ts";
import { onInterlock } from "./agent.ts";
import { cleanUpOnExit, interlock, type Machine } from "./machine.ts";
import type { Figures, Route } from "./net-peer.ts";
import { added, rate, type Row } from "./report.ts";
import { inTurns, median } from "./timing.ts";

const PEER = fileURLToPath(new URL("net-peer.ts", import.meta.url));
const ROUNDS = 5;
const ROUTES: [Route, string][] = [
  ["tunnel", "proxy, CONNECT"],
  ["http", "proxy, plain HTTP"],
  ["port", "forwarded port"],
];

export async function net(machine: Machine): Promise<Row[]> {
  using cleanUp = cleanUpOnExit();
  const port = String(await freePort());
  const log = join(machine.base, "net-peer.log");
  await startServer(cleanUp, [process.execPath, PEER, "serve", port], { env: {}, log, ready: "listening" });
  const copy = join(machine.root, "net-peer.mts");
  copyFileSync(PEER, copy);
  cleanUp.defer(() => rmSync(copy));
  interlock(machine, "rule", "add", "allow", `net(localhost:${port})`);
  await using agent = await onInterlock(machine);

  const [direct = [], ...ours] = await inTurns(
    ROUNDS,
    async () =>
      figuresIn((await promisify(execFile)(process.execPath, [copy, "port", port], { env: {} })).stdout),
    ...ROUTES.map(
      ([route]) =>
        async () =>
          figuresIn(await agent.call("run", { command: `node ${copy} ${route} ${port}` })),
    ),
  );
  interlock(machine, "rule", "rm", `net(localhost:${port})`);
  return ROUTES.flatMap(([, name], index) => {
    const both = (figure: keyof Figures): number[] =>
      [ours[index] ?? [], direct].map((rounds) => median(rounds.flatMap((round) => round[figure])));
    return [
      rate(`${name}, download`, "direct", 200, both("down")),
      rate(`${name}, upload`, "direct", 200, both("up")),
      added(`${name}, round trip`, "direct", 1, both("trips")),
    ];
  });
}

function figuresIn(output: string): Figures {
  const [line] = /^\{"down".*/m.exec(output) ?? [];
  if (!line) throw new Error(`The client failed: ${output}`);
  return JSON.parse(line);
}
