// The two Redis drivers behind one function. Neither may reconnect, queue or resend by itself: that is the pool's job.
import type { Socket } from "node:net";
import { loadDriver } from "../network/drivers.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreSettings } from "../network/settings.ts";

export type Send = (command: string, ...args: string[]) => Promise<unknown>;

interface Client<Self> {
  duplicate(overrides: object): Self;
  on(event: string, listener: (error?: unknown) => void): Self;
  connect(): Promise<unknown>;
}

interface NodeRedis extends Client<NodeRedis> {
  readonly options?: { readonly socket?: object };
  sendCommand(args: string[]): Promise<unknown>;
  unref(): void;
  /** `disconnect` before version 5. */
  destroy?(): void;
  disconnect(): Promise<void>;
}

interface IoRedis extends Client<IoRedis> {
  readonly stream?: Socket;
  call: Send;
  disconnect(): void;
}

type Driver = { createClient(options: object): NodeRedis } | (new (options: object) => IoRedis);

const IOREDIS_OPTIONS = {
  lazyConnect: true,
  retryStrategy: null,
  sentinelRetryStrategy: null,
  reconnectOnError: null,
  autoResendUnfulfilledCommands: false,
  enableReadyCheck: false,
  disconnectTimeout: 0,
};

export function isSingleClient(value: unknown): boolean {
  const client = Object(value) as Record<string, unknown>;
  const isMany = client.isCluster === true || "masters" in client || "getMasterNode" in client;
  return typeof client.duplicate === "function" && typeof client.sendCommand === "function" && !isMany;
}

/** Connects by the URL in `settings`, or else as the caller's client does. */
export async function dialRedis(
  lifetime: ConnectionLifetime,
  source: unknown,
  { url, tls }: StoreSettings,
): Promise<Send> {
  if (!url) {
    if ("call" in (source as object)) return startIoRedis(lifetime, (source as IoRedis).duplicate(IOREDIS_OPTIONS));
    const client = source as NodeRedis;
    const socket = { ...client.options?.socket, reconnectStrategy: false };
    return startNodeRedis(lifetime, client.duplicate({ socket, legacyMode: false, clientSideCache: undefined }));
  }
  const driver = await loadDriver<Driver>("Redis", "redis", "ioredis");
  const { host = "", port } = url.hosts[0] ?? {};
  const login = { username: url.user, password: url.password };
  // Node sends no server name unless told to, and hosted services route by it. An address is not allowed as one.
  const secure = tls && { ...tls(), ...(/^[\d.]+$|:/.test(host) ? {} : { servername: host }) };
  const database = Number(url.path);
  if (typeof driver === "function") {
    return startIoRedis(
      lifetime,
      new driver({ ...IOREDIS_OPTIONS, ...login, host, port, db: database, tls: secure, protocol: 2 }),
    );
  }
  const socket = { host, port, reconnectStrategy: false, tls: Boolean(secure), ...secure };
  return startNodeRedis(lifetime, driver.createClient({ ...login, socket, database, RESP: 2 }));
}

async function startNodeRedis(lifetime: ConnectionLifetime, client: NodeRedis): Promise<Send> {
  const destroy = () => (client.destroy ? client.destroy() : client.disconnect().catch(() => {}));
  client.on("error", lifetime.end).unref();
  const connected = client.connect();
  lifetime.onEnd(destroy);
  await connected;
  return (...args) => client.sendCommand(args);
}

async function startIoRedis(lifetime: ConnectionLifetime, client: IoRedis): Promise<Send> {
  // Any error ends the connection: after a failed SELECT this driver would go on in database 0.
  client.on("error", lifetime.end).on("end", lifetime.onClosed);
  client.on("connect", () => client.stream?.unref());
  const connected = client.connect();
  lifetime.onEnd(() => {
    client.disconnect();
    client.stream?.destroy();
  });
  await connected;
  return (...args) => client.call(...args);
}
