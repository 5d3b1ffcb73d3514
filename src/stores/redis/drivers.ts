// The two Redis drivers behind one type. Neither may reconnect, queue or resend by itself: that is the pool's job.
// Their Sentinel and Cluster clients do all three, and hold a process open, so only their plain clients are used.
import net from "node:net";
import tls from "node:tls";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { Host } from "../network/url.ts";

export type Send = (command: string, ...args: string[]) => Promise<unknown>;

/** One connection to one server. */
export interface Link {
  readonly send: Send;
  /** The connection then takes no other command. */
  subscribe(channels: string[], onMessage: () => void): Promise<unknown>;
}

export type KeyPrefix = string | Uint8Array | null | undefined;

export type Dial = (lifetime: ConnectionLifetime) => Promise<Link>;
export type DialAt = (lifetime: ConnectionLifetime, host: Host) => Promise<Link>;

interface Client<Self> {
  duplicate(overrides: object): Self;
  on(event: string, listener: (error?: unknown) => void): Self;
  connect(): Promise<unknown>;
}

export interface NodeRedisOptions {
  readonly socket?: object;
  readonly database?: number;
  readonly keyPrefix?: KeyPrefix;
  readonly legacyMode?: boolean;
}

export interface NodeRedis extends Client<NodeRedis> {
  readonly options?: NodeRedisOptions;
  readonly isOpen: boolean;
  readonly isReady: boolean;
  /** In version 4's legacy mode, the calls that give promises. */
  readonly v4?: Pick<NodeRedis, "sendCommand">;
  sendCommand(args: string[]): Promise<unknown>;
  subscribe(channels: string[], listener: () => void): Promise<unknown>;
  unref(): void;
  /** `disconnect` before version 5. */
  destroy?(): void;
  disconnect(): Promise<void>;
}

export interface IoRedis extends Client<IoRedis> {
  call: Send;
  subscribe(...channels: string[]): Promise<unknown>;
  disconnect(): void;
}

export interface NodeRedisDriver {
  createClient(options: object): NodeRedis;
}

export type IoRedisDriver = new (options: object) => IoRedis;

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

export const IOREDIS_OPTIONS = {
  Connector: UnreferencedConnector as new (options: never) => object,
  lazyConnect: true,
  retryStrategy: null,
  sentinelRetryStrategy: null,
  reconnectOnError: null,
  autoResendUnfulfilledCommands: false,
  enableReadyCheck: false,
  // The store names its keys in full, so that they are the same under both drivers.
  keyPrefix: "",
} as const;

const blankClients = new Map<number | undefined, NodeRedis>();

/** `createClient` blocks for some 100 ms while it builds a class, and a failover needs several clients. A duplicate is free. */
export function createNodeRedis(driver: NodeRedisDriver, options: { readonly RESP?: number | undefined }): NodeRedis {
  const { RESP } = options;
  const blank = blankClients.get(RESP) ?? driver.createClient({ RESP });
  blankClients.set(RESP, blank);
  return blank.duplicate(options);
}

/** What to lay over `options`, to connect as they say, or to `host` in place of the server that they name. */
export function nodeRedisOverrides(options: NodeRedisOptions | undefined, host?: Host): object {
  const socket = { ...options?.socket, ...(host && { ...host, path: undefined }), reconnectStrategy: false };
  return { socket, ...(host && { url: undefined }), legacyMode: false, clientSideCache: undefined };
}

export async function startNodeRedis(lifetime: ConnectionLifetime, client: NodeRedis): Promise<Link> {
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

export async function startIoRedis(lifetime: ConnectionLifetime, client: IoRedis): Promise<Link> {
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
