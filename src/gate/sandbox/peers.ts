// Asks the kernel whose connection it is.
import { readdirSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import ipaddr from "ipaddr.js";
import { tried } from "../../wire/result.ts";

const peers = new WeakMap<Socket, string | undefined>();

/** `first` is the first process of a sandbox, whose own /proc lists all the others. */
export async function isPeerOf(connection: Socket, first: number | undefined): Promise<boolean> {
  const peer =
    peers.get(connection) ?? (await peerOf(connection, `/proc/${first}/net`).catch(() => undefined));
  peers.set(connection, peer);
  const proc = `/proc/${first}/root/proc`;
  const holds = (pid: string): boolean =>
    namesIn(`${proc}/${pid}/fd`).some((fd) => tried(() => readlinkSync(`${proc}/${pid}/fd/${fd}`)) === peer);
  return peer !== undefined && namesIn(proc).some((name) => /^\d+$/.test(name) && holds(name));
}

/** The other end, as a descriptor's link names it. The table's columns are in proc_net_tcp(5). */
async function peerOf(connection: Socket, net: string): Promise<string | undefined> {
  const { remoteAddress = "", remotePort = 0, localAddress = "", localPort = 0 } = connection;
  const ends = `${inTable(remoteAddress, remotePort)} ${inTable(localAddress, localPort)}`;
  const row = new RegExp(String.raw` ${ends}(?: +\S+){6} +([1-9]\d*)`, "i");
  const inodeIn = async (table: string): Promise<string | undefined> =>
    row.exec(await readFile(`${net}/${table}`, "latin1"))?.[1];
  const inode = (await inodeIn("tcp")) ?? (await inodeIn("tcp6"));
  return inode && `socket:[${inode}]`;
}

/** Each four bytes are a number in the machine's own order. An IPv6 socket has an IPv4 address under a prefix. */
function inTable(address: string, port: number): string {
  const bytes = ipaddr.parse(address).toByteArray();
  const hex = (all: number[]): string =>
    Array.from(new Uint32Array(Uint8Array.from(all).buffer), (word) =>
      word.toString(16).padStart(8, "0"),
    ).join("");
  const prefix = bytes.length === 4 ? `(?:0{16}${hex([0, 0, 255, 255])})?` : "";
  return `${prefix}${hex(bytes)}:${port.toString(16).padStart(4, "0")}`;
}

function namesIn(folder: string): string[] {
  return tried(() => readdirSync(folder)) ?? [];
}
