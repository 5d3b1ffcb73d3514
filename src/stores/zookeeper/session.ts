// One ZooKeeper session, on a socket of our own. The driver speaks the protocol, but left to connect by itself it has
// no TLS and no IPv6, retries for ever without saying why, and throws out of a socket's listener on an error code
// that it does not know. It has no seam for a socket, so this file alone reaches into its connection manager.
import net from "node:net";
import tls from "node:tls";
import type zookeeper from "node-zookeeper-client";
import { GraupelError } from "../../core/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { Pem } from "../network/tls.ts";
import type { Host } from "../network/url.ts";

export interface Ensemble {
  readonly hosts: readonly Host[];
  /** Empty, or with a leading slash. */
  readonly chroot: string;
  readonly credentials: readonly { readonly scheme: string; readonly auth: Buffer }[];
}

interface Manager extends Pick<Ensemble, "credentials"> {
  readonly servers: readonly Host[];
  readonly chrootPath: string | undefined;
  socket: net.Socket;
  setState(state: number): void;
  onSocketConnected(): void;
  onSocketData(chunk: Buffer): void;
  onSocketDrain(): void;
}

const CONNECTING = 1;
const SESSION_TIMEOUT_MS = 30_000;

function managerOf(client: unknown): Manager {
  const manager = (client as { connectionManager?: Manager } | null)?.connectionManager;
  if (typeof manager?.onSocketData === "function") return manager;
  throw new GraupelError("INVALID_ARGUMENT", "zookeeperStore takes a URL, or a client of node-zookeeper-client 1.1.");
}

/** Where the caller's client connects, and as whom. */
export function ensembleOf(client: unknown): Ensemble {
  const { servers, chrootPath = "", credentials } = managerOf(client);
  return { hosts: servers.map(({ host, port }) => ({ host, port: Number(port) })), chroot: chrootPath, credentials };
}

/** The session is never resumed: when its socket closes, the connection ends. */
export async function openSession(
  driver: typeof zookeeper,
  lifetime: ConnectionLifetime,
  { host, port }: Host,
  { credentials }: Ensemble,
  pem: Pem | undefined,
): Promise<zookeeper.Client> {
  const client = driver.createClient("unused", { sessionTimeout: SESSION_TIMEOUT_MS, retries: 0 });
  const manager = managerOf(client);
  for (const { scheme, auth } of credentials) client.addAuthInfo(scheme, auth);
  const servername = net.isIP(host) ? undefined : host;
  const socket = pem ? tls.connect({ host, port, servername, ...pem }) : net.connect({ host, port });
  manager.socket = socket.setNoDelay().unref();
  manager.setState(CONNECTING);
  socket.on("error", lifetime.end).on("close", lifetime.onClosed);
  socket.on(pem ? "secureConnect" : "connect", () => manager.onSocketConnected());
  socket.on("drain", () => manager.onSocketDrain());
  socket.on("data", (chunk: Buffer) => {
    try {
      manager.onSocketData(chunk);
    } catch (error) {
      lifetime.end(error);
    }
  });
  client.on("expired", lifetime.onClosed).on("authenticationFailed", () => lifetime.end(new Error("AUTH_FAILED")));
  lifetime.onEnd((error) => {
    if (!error && !socket.connecting) client.close();
    socket.destroy();
  });
  await new Promise<void>((resolve) => client.once("connected", resolve));
  return client;
}
