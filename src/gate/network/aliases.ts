// A sandbox's name server. It looks nothing up: each name gets a loopback address that stands for it, so that
// the host knows the name when a program that ignores the proxy connects there.
import type { Socket } from "node:dgram";
import { AUTHORITATIVE_ANSWER, decode, encode, RECURSION_AVAILABLE } from "dns-packet";
import { LIMITS } from "../../base/limits.ts";
import { hostName } from "../../policy/net-pattern.ts";
import { tried } from "../../wire/result.ts";
import { knownAddresses } from "./route.ts";

const NO_SUCH_NAME = 3;

export class Aliases {
  readonly #addresses = new Map<string, string>();
  readonly #names = new Map<string, string>();

  addressFor(name: string): string {
    const number = this.#addresses.size + 1;
    const address = this.#addresses.get(name) ?? `127.61.${number >> 8}.${number & 255}`;
    this.#addresses.set(name, address);
    this.#names.set(address, name);
    return address;
  }

  /** The host that a command means by an address, as a rule would name it. */
  hostAt(address: string): string {
    return (
      this.#names.get(address) ??
      (/^(127\.0\.0\.1|0\.0\.0\.0|\[?::1\]?)$/.test(address) ? "localhost" : address)
    );
  }

  serve(socket: Socket): void {
    socket.on("error", () => {});
    socket.on("message", (query, { address, port }) => {
      tried(() => socket.send(this.#answer(query), port, address));
    });
  }

  #answer(query: Buffer): Buffer {
    const { id, questions: [question] = [] } = decode(query);
    if (!question) throw new Error("it asks nothing");
    const data = this.#resolve(hostName(question.name) ?? "");
    return encode({
      type: "response",
      id,
      flags: AUTHORITATIVE_ANSWER | RECURSION_AVAILABLE | (data ? 0 : NO_SUCH_NAME),
      questions: [question],
      answers: data && question.type === "A" ? [{ type: "A", name: question.name, data }] : [],
    });
  }

  /** A name with no dot, such as that of a container, exists only if a rule names it. */
  #resolve(name: string): string | undefined {
    const known = this.#addresses.get(name) ?? knownAddresses(name)?.[0];
    const possible =
      name.includes(".") && !/\.(invalid|arpa)$/.test(name) && this.#addresses.size < LIMITS.aliases;
    return known ?? (possible ? this.addressFor(name) : undefined);
  }
}
