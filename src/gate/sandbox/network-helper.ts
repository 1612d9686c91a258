// A small program that runs inside a project's network namespace, because only there can its sockets be made.
import { connect, createServer, Server } from "node:net";
import { splice } from "../../base/splice.ts";

const [job, portText] = process.argv.slice(2);
const port = Number(portText);

process.on("disconnect", () => process.exit());

if (job === "listen") {
  const listener = createServer().listen(port, "127.0.0.1", () => process.send?.(process.pid, listener));
} else {
  process.on("message", (_, listener) => {
    if (!(listener instanceof Server)) return;
    // Dev servers listen on either loopback address.
    const loopbacks = [
      { address: "127.0.0.1", family: 4 },
      { address: "::1", family: 6 },
    ];
    listener.on("connection", (outside) => {
      splice(
        outside,
        connect({ host: "localhost", port, lookup: (_host, _options, found) => found(null, loopbacks) }),
      );
    });
    process.send?.("ready");
  });
}
