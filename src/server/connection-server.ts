import { createServer, type Socket } from "node:net";
import { createServer as createSecureServer } from "node:tls";
import type { Connection } from "./connection.ts";
import { SWEEP_MS } from "./limits.ts";
import type { Frontend } from "./listener.ts";
import type { Service } from "./service.ts";
import type { Endpoint } from "./settings.ts";

/** A server that makes a `Connection` of each socket, and holds those to their time limits. */
export function connectionServer(
  service: Service,
  { tls }: Endpoint,
  connect: (socket: Socket) => Connection,
): Pick<Frontend, "server" | "closeIdle"> {
  const connections = new Set<Connection>();
  const accept = (socket: Socket) => {
    const connection = connect(socket);
    connections.add(connection);
    socket.on("close", () => connections.delete(connection));
  };

  // Half open, so that a caller that has sent all it had, as `nc` does, still gets its replies.
  const options = { noDelay: true, allowHalfOpen: true };
  const server = tls
    ? createSecureServer({ ...options, ...tls, handshakeTimeout: service.settings.stallMs }, accept)
    : createServer(options, accept);
  server.on("tlsClientError", (_, socket: Socket) => socket.destroy());

  // One timer for all: a timer for each socket would be reset by every request.
  server.on("listening", () => {
    const sweeper = setInterval(() => {
      const nowMs = performance.now();
      for (const connection of connections) connection.sweep(nowMs);
    }, SWEEP_MS);
    server.on("close", () => clearInterval(sweeper));
  });

  const closeIdle = () => {
    for (const connection of connections) connection.close();
  };
  return { server, closeIdle };
}
