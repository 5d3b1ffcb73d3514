// The life of one listening socket and its connections, for either protocol.
import { once } from "node:events";
import { lstat, unlink } from "node:fs/promises";
import { type AddressInfo, connect, isIPv6, type Server, type Socket } from "node:net";
import { resolve } from "node:path";
import { setImmediate as nextRound, setTimeout as sleep } from "node:timers/promises";
import { GraupelError } from "../core/errors.ts";
import { messageOf } from "../core/show.ts";
import type { Protocol } from "./api.ts";
import { LINGER_MS, MAX_STALL_MS } from "./limits.ts";
import type { Service } from "./service.ts";
import type { Endpoint } from "./settings.ts";

/** A protocol's server, not yet listening. */
export interface Frontend {
  readonly protocol: Protocol;
  readonly scheme: string;
  /** Its `close` stops listening, and leaves the connections open. */
  readonly server: Server;
  /** Closes connections that have no call under way. Called again and again during shutdown. */
  closeIdle(): void;
}

export interface Listener {
  readonly url: string;
  /** Resolves when the last connection has closed. One that is still busy after `MAX_STALL_MS` is cut. */
  close(): Promise<void>;
}

/** A thousand callers that connect at once overflow Node's 511, and then wait a second to try again. */
const BACKLOG = 4096;
const CLOSE_IDLE_MS = 20;
/** No connection for this long means that none is on its way. */
const QUIET_MS = 20;
/** Workers are told to stop together, and close their listeners within this of each other. */
const OTHER_WORKERS_MS = 300;
const REFUSAL_REPORT_INTERVAL_MS = 10_000;

const REMEDIES: Record<string, string> = {
  EADDRINUSE: "Something else is there. Stop it, or choose another port or path.",
  EACCES: "A port below 1024 needs privileges, and a socket needs a directory that exists and is writable.",
  EADDRNOTAVAIL: "This host has no such address.",
};

/** @throws `LISTEN_FAILED` */
export async function listen(frontend: Frontend, endpoint: Endpoint, service: Service): Promise<Listener> {
  const { server, protocol } = frontend;
  const sockets = trackConnections(frontend, service);
  await bind(server, endpoint);
  // A failed accept, as when files run out, must not end the process.
  server.on("error", (error) => service.failure(protocol, error));

  return {
    url: urlOf(frontend, endpoint),
    async close() {
      // Closing a listener resets the connections that it has yet to accept. Callers that get no reply open no more.
      await service.scheduler.pauseFor(untilQuiet(server));
      const closed = new Promise((done) => server.close(done));
      // Other workers still hold the socket. A caller that we answered now could reconnect just as the last one closes it.
      if (endpoint.shared) await service.scheduler.pauseFor(sleep(OTHER_WORKERS_MS));
      const lingerUntilMs = performance.now() + LINGER_MS;
      const closer = setInterval(() => {
        if (performance.now() < lingerUntilMs) return;
        frontend.closeIdle();
        for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
      }, CLOSE_IDLE_MS);
      const cutter = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, MAX_STALL_MS);
      await closed;
      clearInterval(closer);
      clearTimeout(cutter);
    },
  };
}

/** Resolves when connections have stopped arriving, or after `LINGER_MS` at the first moment that none is waiting. */
async function untilQuiet(server: Server): Promise<void> {
  const startMs = performance.now();
  let arrived = true;
  const onConnection = () => {
    arrived = true;
  };
  server.on("connection", onConnection);
  while (arrived && performance.now() - startMs < MAX_STALL_MS) {
    arrived = false;
    if (performance.now() - startMs < LINGER_MS) await sleep(QUIET_MS);
    await nextRound();
  }
  server.off("connection", onConnection);
}

function trackConnections({ server, protocol }: Frontend, { settings, metrics, scheduler }: Service): Set<Socket> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    scheduler.accepted();
    metrics.connections[protocol] = sockets.add(socket).size;
    socket.on("close", () => {
      sockets.delete(socket);
      metrics.connections[protocol] = sockets.size;
    });
  });

  let nextReportMs = 0;
  server.maxConnections = settings.maxConnections;
  server.on("drop", () => {
    scheduler.accepted();
    metrics.refusedConnections[protocol]++;
    if (performance.now() < nextReportMs) return;
    nextReportMs = performance.now() + REFUSAL_REPORT_INTERVAL_MS;
    const message = `${settings.maxConnections} connections are open, which is the limit, so new ones are refused.`;
    settings.emit({ type: "connections-refused", level: "warn", message, protocol });
  });
  return sockets;
}

/** @throws `LISTEN_FAILED` */
export async function bind(server: Server, endpoint: Endpoint): Promise<void> {
  const address = "path" in endpoint ? { path: endpoint.path } : { host: endpoint.host, port: endpoint.port };
  try {
    if ("path" in endpoint && !endpoint.shared && (await isStaleSocket(endpoint.path))) await unlink(endpoint.path);
    await once(server.listen({ ...address, backlog: BACKLOG }), "listening");
  } catch (cause) {
    const where = address.path ?? `port ${address.port} of ${address.host}`;
    const remedy = REMEDIES[(cause as NodeJS.ErrnoException).code ?? ""] ?? `${messageOf(cause)}.`;
    throw new GraupelError("LISTEN_FAILED", `Cannot listen on ${where}. ${remedy}`, { cause });
  }
}

/** A socket file that a killed server left behind. A live socket and any other kind of file are not ours to remove. */
async function isStaleSocket(path: string): Promise<boolean> {
  if (!(await lstat(path).catch(() => undefined))?.isSocket()) return false;
  const probe = connect({ path });
  try {
    await once(probe, "connect");
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ECONNREFUSED";
  } finally {
    probe.destroy();
  }
}

function urlOf({ server, scheme }: Frontend, endpoint: Endpoint): string {
  if ("path" in endpoint) return `unix:${resolve(endpoint.path)}`;
  const { address, port } = server.address() as AddressInfo;
  return `${scheme}${endpoint.tls ? "s" : ""}://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}
