// Plain TCP carries no credential, so the kernel is asked whose connection it is.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { tried } from "../../wire/result.ts";

const peers = new WeakMap<Socket, string | undefined>();

/** `first` is the first process of a sandbox, whose own /proc lists all the others. */
export function isPeerOf(connection: Socket, first: number | undefined): boolean {
  const peer = peers.get(connection) ?? tried(() => peerOf(connection, `/proc/${first}/net`));
  peers.set(connection, peer);
  const proc = `/proc/${first}/root/proc`;
  const holds = (pid: string): boolean =>
    namesIn(`${proc}/${pid}/fd`).some((fd) => tried(() => readlinkSync(`${proc}/${pid}/fd/${fd}`)) === peer);
  return peer !== undefined && namesIn(proc).some((name) => /^\d+$/.test(name) && holds(name));
}

/** The other end, as a descriptor's link names it. The table's columns are in proc_net_tcp(5). */
function peerOf({ remotePort = 0, localPort = 0 }: Socket, net: string): string | undefined {
  const [from, to] = [remotePort, localPort].map((port) => port.toString(16).padStart(4, "0"));
  const row = new RegExp(String.raw`:${from} \w+:${to}(?: +\S+){6} +([1-9]\d*)`, "i");
  const inode = ["tcp", "tcp6"]
    .values()
    .map((table) => row.exec(readFileSync(`${net}/${table}`, "latin1"))?.[1])
    .find(Boolean);
  return inode && `socket:[${inode}]`;
}

function namesIn(folder: string): string[] {
  return tried(() => readdirSync(folder)) ?? [];
}
