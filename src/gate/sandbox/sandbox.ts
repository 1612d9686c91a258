// What every kind of sandbox must do. test/sandbox.test.ts holds each of them to it.
import type { Socket as UdpSocket } from "node:dgram";
import type { Server, Socket } from "node:net";
import type { Guard } from "../files/guards.ts";
import type { Pipes } from "./pipes.ts";

/** The folders of one project's sandbox. All are real paths on the host. */
export interface Site {
  root: string;
  /** The owner's home, which commands never see. */
  home: string;
  privateHome: string;
  privateTmp: string;
  /** Files that the host makes for commands to read. */
  support: string;
  pipes: Pipes;
  /** Takes a connection that a command made to the proxy. */
  onConnection: (socket: Socket) => void;
}

export interface Mount extends Guard {
  /** For a hidden path: a readable file or folder to show in its place, if the sandbox can. */
  standIn?: string | undefined;
  /** For a hidden file: it looks empty, if the sandbox can. */
  blank?: boolean;
}

/** At `path`, where the owner has a folder of their own, commands find `name` of the private home, if the sandbox can. */
export interface PrivateFolder {
  path: string;
  name: string;
}

/** A file or socket that the host has made, and where commands find it. */
export interface Overlay {
  path: string;
  source: string;
}

/** Everything that a command can see. The innermost entry for a path decides. */
export interface Layout {
  /** Read-only, and out of any agent's reach: system folders and toolchains. */
  system: string[];
  mounts: Mount[];
  privateFolders?: PrivateFolder[];
  /** Guarded links in writable folders. The folders above them must stay where they are. */
  links: string[];
  /** Shown only if the sandbox can. */
  overlays?: Overlay[];
  /** What the agent should know about it. */
  notes: string[];
}

export interface Job {
  command: string;
  cwd: string;
  env: Record<string, string>;
  layout: Layout;
  /** Keeps standard error out of standard output. Together, they keep their order. */
  apart: boolean;
  /** Resolves once the caller has its result, so that work for the next command no longer holds it up. */
  answered?: Promise<void>;
}

export type Output = [stdout: number, stderr: number];

export interface Process {
  /** Descriptors to read from, and then to close. */
  output: Output;
  /** The exit code, once the command has ended. Nothing if the sandbox failed before it ran. */
  ended: Promise<number | undefined>;
  /** Reaches every process that the command started. */
  kill(signal: "SIGTERM" | "SIGKILL"): void;
  /** Whether one of them is at the other end of a connection to a forwarded port. */
  made?(connection: Socket): Promise<boolean>;
}

export interface Endpoint {
  address: string;
  port: number;
  udp?: boolean;
}

/** The host's ends on a network that the project's commands have to themselves. */
export interface Loopback {
  /** Ports 80 and 443 of every address. */
  web: Server[];
  names: UdpSocket;
  /** Each gives a server, or the reason why not. */
  listen: (endpoints: Endpoint[]) => Promise<(Server | string)[]>;
}

export interface Sandbox {
  /** Where commands find these, which need not be where the host does. */
  inside: { home: string; tmp: string; support: string; proxy: string };
  start(job: Job): Promise<Process>;
  /** Lets the owner reach `port` inside at `hostPort` on loopback, until the returned function is called. */
  expose(port: number, hostPort: number): Promise<() => void>;
  /** Only some sandboxes have one. */
  loopback?: Loopback;
  close(): void;
}

export interface Backend {
  name: string;
  open(site: Site): Promise<Sandbox>;
}
