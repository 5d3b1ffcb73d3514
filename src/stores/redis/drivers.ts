// The two Redis drivers behind one type. Neither may reconnect, queue or resend by itself: that is the pool's job.
// Their Sentinel and Cluster clients do all three, and hold a process open, so only their plain clients are used.
import net from "node:net";
import tls from "node:tls";
import type { Redis } from "ioredis";
import type { RedisClientType } from "redis";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { Host } from "../network/url.ts";

export type Send = (command: string, ...args: string[]) => Promise<unknown>;

/** One connection to one server. */
export interface Link {
  readonly send: Send;
  /** The connection then takes no other command. */
  subscribe(channels: string[], onMessage: () => void): Promise<unknown>;
}

export type Dial = (lifetime: ConnectionLifetime) => Promise<Link>;
export type DialAt = (lifetime: ConnectionLifetime, host: Host) => Promise<Link>;

export type NodeRedisDriver = { createClient(options: object): RedisClientType };
export type IoRedisDriver = new (options: object) => Redis;

/** The seam by which `ioredis` takes a socket. That of its own connector would keep an idle process alive. */
class UnreferencedConnector {
  readonly #options: Host & { readonly family?: number; readonly path?: string | null; readonly tls?: object | null };
  #socket: net.Socket | undefined;

  constructor(options: never) {
    this.#options = options;
  }

  async connect(): Promise<net.Socket> {
    const { host, port, family, path, tls: secure } = this.#options;
    const address = path ? { path } : { host, port, family };
    this.#socket = secure ? tls.connect({ ...address, ...secure }) : net.connect(address);
    return this.#socket.unref();
  }

  disconnect(): void {
    this.#socket?.destroy();
  }
}

export const IOREDIS_OPTIONS: object = {
  Connector: UnreferencedConnector,
  lazyConnect: true,
  retryStrategy: null,
  sentinelRetryStrategy: null,
  reconnectOnError: null,
  autoResendUnfulfilledCommands: false,
  enableReadyCheck: false,
  // The store names its keys in full, so that they are the same under both drivers.
  keyPrefix: "",
};

const blankClients = new Map<number | undefined, RedisClientType>();

/** `createClient` blocks for some 100 ms while it builds a class, and a failover needs several clients. A duplicate is free. */
export function createNodeRedis(
  driver: NodeRedisDriver,
  options: { readonly RESP?: number | undefined },
): RedisClientType {
  const { RESP } = options;
  const blank = blankClients.get(RESP) ?? driver.createClient({ RESP });
  blankClients.set(RESP, blank);
  return blank.duplicate(options as object);
}

/** What to lay over `options`, to connect as they say, or to `host` in place of the server that they name. */
export function nodeRedisOverrides(options: { readonly socket?: object } | undefined, host?: Host): object {
  const socket = { ...options?.socket, ...(host && { ...host, path: undefined }), reconnectStrategy: false };
  return { socket, ...(host && { url: undefined }), legacyMode: false, clientSideCache: undefined };
}

export async function startNodeRedis(lifetime: ConnectionLifetime, client: RedisClientType): Promise<Link> {
  // Version 4 of the driver has no `destroy`.
  const destroy = () => (client.destroy ? client.destroy() : client.disconnect().catch(() => {}));
  client.on("error", lifetime.end).unref();
  const connected = client.connect();
  lifetime.onEnd(destroy);
  await connected;
  return {
    send: (...args) => client.sendCommand(args),
    subscribe: (channels, onMessage) => client.subscribe(channels, onMessage),
  };
}

export async function startIoRedis(lifetime: ConnectionLifetime, client: Redis): Promise<Link> {
  // Any error ends the connection: after a failed SELECT this driver would go on in database 0.
  client.on("error", lifetime.end).on("end", lifetime.onClosed);
  const connected = client.connect();
  lifetime.onEnd(() => client.disconnect());
  await connected;
  return {
    send: (...args) => client.call(...args),
    subscribe: (channels, onMessage) => client.on("message", onMessage).subscribe(...channels),
  };
}
