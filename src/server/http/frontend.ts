import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { Socket } from "node:net";
import { GraupelError } from "../../core/errors.ts";
import { showDuration } from "../../core/show.ts";
import { MAX_MESSAGE_BYTES, MAX_WAIT_MS, SWEEP_MS } from "../limits.ts";
import type { Frontend } from "../listener.ts";
import type { Service } from "../service.ts";
import type { Endpoint } from "../settings.ts";
import { Connection, type Site } from "./connection.ts";
import { createGuard } from "./guard.ts";
import { problem } from "./replies.ts";
import { createRouter } from "./router.ts";
import { createRoutes } from "./routes.ts";

export function httpFrontend(service: Service, endpoint: Endpoint): Frontend {
  const { stallMs, idleMs } = service.settings;
  const guard = createGuard(service, endpoint);
  const route = createRouter(service, createRoutes(service));
  const site: Site = {
    service,
    answer: (request, caller) => guard(request) ?? route(request, caller),
    flushing: new Set(),
  };

  const connections = new WeakMap<Socket, Connection>();
  function connectionOf(socket: Socket): Connection {
    let connection = connections.get(socket);
    if (connection === undefined) {
      connection = new Connection(socket, site);
      connections.set(socket, connection);
    }
    return connection;
  }

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    connectionOf(request.socket).receive(request, response);
  }

  function onClientError({ code }: NodeJS.ErrnoException, socket: Socket): void {
    const refusal = explainClientError(code, stallMs);
    // After a rejection each further byte is an error too. If they go on until the request times out, it is cut.
    const connection = connectionOf(socket);
    if (refusal === undefined || (connection.rejected && refusal.status === 408)) socket.destroy();
    else if (!connection.rejected) connection.reject(problem(service.failure("http", refusal.error), refusal.status));
  }

  const options = {
    maxHeaderSize: MAX_MESSAGE_BYTES,
    headersTimeout: stallMs,
    requestTimeout: stallMs,
    keepAliveTimeout: idleMs,
    connectionsCheckingInterval: SWEEP_MS,
    // The guard refuses these, and an expectation that cannot be met. Node would send no body.
    requireHostHeader: false,
  };
  const server = endpoint.tls
    ? createSecureServer({ ...options, ...endpoint.tls, handshakeTimeout: stallMs }, onRequest)
    : createServer(options, onRequest);
  server.on("checkExpectation", onRequest).on("clientError", onClientError);
  // Ends a connection whose replies are not being read, and none whose call is merely waiting.
  server.timeout = stallMs + MAX_WAIT_MS;
  // So that a caller that has sent all it had, as `nc` does, still gets its replies.
  Object.assign(server, { httpAllowHalfOpen: true });

  // `close` calls this method, and would cut each connection that is between two requests.
  const closeIdleConnections = server.closeIdleConnections.bind(server);
  server.closeIdleConnections = () => {};
  // Node takes a connection for idle as soon as its reply is written, and would cut the reply short.
  const closeIdle = () => site.flushing.size === 0 && closeIdleConnections();
  return { protocol: "http", scheme: "http", server, closeIdle };
}

/** The answer to a request that Node could not read. A fault of the connection itself, or of TLS, has none. */
function explainClientError(code: string | undefined, stallMs: number) {
  const tooLarge = (status: number, part: string) => ({
    status,
    error: new GraupelError("LIMIT_EXCEEDED", `${part} may have at most ${MAX_MESSAGE_BYTES} bytes.`),
  });
  if (code === "HPE_HEADER_OVERFLOW") return tooLarge(431, "A request's line and headers");
  if (code === "HPE_CHUNK_EXTENSIONS_OVERFLOW") return tooLarge(413, "The extensions of a chunk");
  if (code === "ERR_HTTP_REQUEST_TIMEOUT") {
    const message = `A request must arrive in full within ${showDuration(stallMs)}.`;
    return { status: 408, error: new GraupelError("LIMIT_EXCEEDED", message) };
  }
  if (!code?.startsWith("HPE_")) return undefined;
  return { status: 400, error: new GraupelError("INVALID_ARGUMENT", `The request is not valid HTTP/1.1 (${code}).`) };
}
