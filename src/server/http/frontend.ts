import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { Duplex } from "node:stream";
import { GraupelError } from "../../core/errors.ts";
import type { Caller } from "../connection.ts";
import { connectionServer } from "../connection-server.ts";
import { MAX_MESSAGE_BYTES } from "../limits.ts";
import type { Frontend } from "../listener.ts";
import { andThen } from "../maybe-async.ts";
import type { Service } from "../service.ts";
import type { Endpoint } from "../settings.ts";
import { HttpConnection, ParserStream } from "./connection.ts";
import { createGuard } from "./guard.ts";
import { problem, send, serialize } from "./replies.ts";
import { createRouter } from "./router.ts";
import { createRoutes } from "./routes.ts";

/** A caller, as the reply to one of its requests sees it. */
type HttpCaller = Caller & Pick<HttpConnection, "receivedMs" | "loggedIn" | "isLastReply">;

export function httpFrontend(service: Service, endpoint: Endpoint): Frontend {
  const guard = createGuard(service, endpoint);
  const route = createRouter(service, createRoutes(service));

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    service.metrics.requests.http++;
    const { socket } = request;
    const caller = socket instanceof ParserStream ? socket.connection.begin(request, response) : unqueued(service);
    const refusal = guard(request, caller);
    void andThen(refusal ?? route(request, caller), (reply) => {
      // A probe never logs in. If it kept its connection, the time limit could close that under its next request.
      send(response, reply, caller.isLastReply() || (!caller.loggedIn && refusal === undefined));
      service.metrics.answered("http", caller.receivedMs);
      service.logRequest?.("http", `${request.method} ${request.url?.split("?")[0]} ${reply.status}`);
    });
  }

  function onClientError({ code }: NodeJS.ErrnoException, socket: Duplex): void {
    if (!code?.startsWith("HPE_")) socket.destroy();
    else if (socket.writable) {
      const { status, error } = explainParseError(code);
      socket.end(serialize(problem(service.failure("http", error), status)));
    }
  }

  const options = {
    maxHeaderSize: MAX_MESSAGE_BYTES,
    keepAliveTimeout: service.settings.idleMs,
    // The guard refuses these, and an expectation that cannot be met. Node would send no body.
    requireHostHeader: false,
  };
  // Bun's server takes no stream in place of a socket, so there it has to listen itself.
  const listens = process.versions.bun !== undefined;
  const http = listens && endpoint.tls ? createSecureServer({ ...options, ...endpoint.tls }) : createServer(options);
  // No header is dropped, since a connection relies on Content-Length to tell where a request ends.
  http.maxHeadersCount = 0;
  http.on("request", onRequest).on("checkExpectation", onRequest).on("clientError", onClientError);
  const names = { protocol: "http", scheme: "http" } as const;
  if (listens) return { ...names, server: http, closeIdle: () => http.closeIdleConnections() };

  // Deno's server keeps no connection alive unless it is listening.
  Object.defineProperty(http, "listening", { value: true });
  return { ...names, ...connectionServer(service, endpoint, (socket) => new HttpConnection(socket, service, http)) };
}

/**
 * Bun's server drops a connection whose next request arrives before the last is answered, so its callers cannot wait.
 * Nothing there keeps the time to log in, so a refusal ends the connection.
 */
function unqueued(service: Service): HttpCaller {
  return {
    receivedMs: performance.now(),
    loggedIn: false,
    schedule: (_, make) => make(),
    isLastReply() {
      return service.draining || !this.loggedIn;
    },
  };
}

function explainParseError(code: string) {
  const tooLarge = (status: number, part: string) => ({
    status,
    error: new GraupelError("LIMIT_EXCEEDED", `${part} may have at most ${MAX_MESSAGE_BYTES} bytes.`),
  });
  if (code === "HPE_HEADER_OVERFLOW") return tooLarge(431, "A request's line and headers");
  if (code === "HPE_CHUNK_EXTENSIONS_OVERFLOW") return tooLarge(413, "The extensions of a chunk");
  return { status: 400, error: new GraupelError("INVALID_ARGUMENT", `The request is not valid HTTP/1.1 (${code}).`) };
}
