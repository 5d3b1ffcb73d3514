import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { getRequestListener } from "@hono/node-server";
import { parseCount } from "../ids.ts";
import { MAX_MESSAGE_BYTES, MAX_WAIT_MS, SWEEP_MS } from "../limits.ts";
import type { Frontend } from "../listener.ts";
import type { Service } from "../service.ts";
import type { Endpoint } from "../settings.ts";
import { createGuard } from "./guard.ts";
import { hasBody } from "./parameters.ts";
import { manyIds, oneId, problem, type Reply, send } from "./replies.ts";
import { createRoutes } from "./routes.ts";

const PLAIN_BATCH = /^\/v1\/ids\?count=(\d+)$/;

export function httpFrontend(service: Service, endpoint: Endpoint): Frontend {
  const { metrics, settings } = service;
  const guard = createGuard(service, endpoint);
  // Left to itself, the adapter replaces the global Request and Response of the program that embeds us.
  const route = getRequestListener(createRoutes(service).fetch, {
    hostname: "localhost",
    overrideGlobalObjects: false,
  });
  const refuse = (error: unknown) => problem(service.failure("http", error));

  /** Plain requests for Snowflake IDs go round the framework, which would take a third of their time. */
  function mint(request: IncomingMessage): Reply | Promise<Reply> | undefined {
    const { method, url, headers } = request;
    if ((method !== "GET" && method !== "POST") || hasBody(request)) return undefined;
    try {
      if (url === "/v1/id") return reply(service.ids.next(), oneId, headers.accept);
      const count = PLAIN_BATCH.exec(url as string)?.[1];
      return count === undefined ? undefined : reply(service.ids.nextMany(parseCount(count)), manyIds, headers.accept);
    } catch (error) {
      return refuse(error);
    }
  }

  function reply<T>(result: T | Promise<T>, write: (value: T, accept?: string) => Reply, accept?: string) {
    return result instanceof Promise ? result.then((value) => write(value, accept), refuse) : write(result, accept);
  }

  function finish(request: IncomingMessage, response: ServerResponse, startMs: number, answer: Reply | undefined) {
    if (answer !== undefined) send(response, answer, service.draining);
    metrics.answered("http", startMs);
    service.logRequest?.("http", `${request.method} ${request.url?.split("?")[0]} ${response.statusCode}`);
  }

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    const startMs = performance.now();
    metrics.requests.http++;
    const answer = guard(request, response) ?? mint(request) ?? route(request, response);
    if (answer instanceof Promise) void answer.then((late) => finish(request, response, startMs, late ?? undefined));
    else finish(request, response, startMs, answer);
  }

  const options = {
    maxHeaderSize: MAX_MESSAGE_BYTES,
    headersTimeout: settings.stallMs,
    requestTimeout: settings.stallMs,
    keepAliveTimeout: settings.idleMs,
    connectionsCheckingInterval: SWEEP_MS,
  };
  const server = endpoint.tls
    ? createSecureServer({ ...options, ...endpoint.tls, handshakeTimeout: settings.stallMs }, onRequest)
    : createServer(options, onRequest);
  // Ends a connection whose replies are not being read, and none whose call is merely waiting.
  server.timeout = settings.stallMs + MAX_WAIT_MS;
  return { protocol: "http", scheme: "http", server, closeIdle: () => server.closeIdleConnections() };
}
