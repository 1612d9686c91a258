import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { atSocket } from "../../base/socket.ts";

/** Files and sockets that the host makes for one command. No other command sees them, and they go when it ends. */
export class Kit {
  readonly #scratch: string;
  readonly #over: AbortSignal;
  readonly #servers: Server[] = [];
  #folder: string | undefined;
  #count = 0;

  constructor(scratch: string, over: AbortSignal) {
    this.#scratch = scratch;
    this.#over = over;
  }

  file(content: string | Buffer): string {
    const path = this.#nextPath();
    writeFileSync(path, content, { mode: 0o400 });
    return path;
  }

  socket(onConnection: (socket: Socket) => void): string {
    const path = this.#nextPath();
    this.#servers.push(atSocket(path, (address) => createServer(onConnection).listen(address)));
    return path;
  }

  #nextPath(): string {
    if (this.#folder === undefined) {
      const folder = (this.#folder = mkdtempSync(join(this.#scratch, "kit-")));
      this.#over.addEventListener("abort", () => {
        // Closing a socket removes it by the name that it was opened with.
        for (const server of this.#servers) server.close();
        rmSync(folder, { recursive: true, force: true });
      });
    }
    return join(this.#folder, `interlock-kit-${this.#count++}`);
  }
}
