// The contract of a server, as its users see it.
import type { ErrorJson } from "../core/errors.ts";
import type { BaseEvent } from "../core/events.ts";
import type { Key } from "../mask/key.ts";
import type { SequenceEvent, SequenceOptions } from "../sequence/api.ts";
import type { GeneratorOptions } from "../snowflake/api.ts";
import type { GeneratorEvent } from "../snowflake/monitor.ts";

/** A running sidecar. */
export interface IdServer {
  /** Where it answers HTTP: `http://127.0.0.1:7669`, `https://…` or `unix:/path`. `createClient` takes it as it is. */
  readonly url: string;
  /** Where it answers the Redis protocol, if it does: `redis://127.0.0.1:7670`, `rediss://…` or `unix:/path`. */
  readonly respUrl: string | undefined;
  /**
   * Fails `/readyz`, serves on for `drainMs`, stops listening, answers the calls under way, and then hands back its
   * grant and its blocks. It never rejects.
   */
  close(): Promise<void>;
  /** `close()`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

export type Protocol = "http" | "resp";

/** `block` hands out values from memory. `strict` orders them across the fleet, at one write to the store a round. */
export type SequenceMode = "block" | "strict";

/**
 * What `openServer` takes: these, and the options of `openGenerator` but `onDemand`. Here `coarseClock` is on by default,
 * and `maxRollbackWaitMs` is 60,000 unless the node is pinned. Without `timeoutMs`, opening waits for as long as a fence or a
 * takeover bars it.
 */
export interface ServerOptions extends Omit<GeneratorOptions, "onEvent" | "onDemand"> {
  /** The address that both protocols bind to. Default: `"127.0.0.1"`. Past loopback it needs `tokens`. */
  readonly host?: string | undefined;
  /** The HTTP port; 0 picks a free one. Default: 7669. */
  readonly port?: number | undefined;
  /** A Unix socket for HTTP, in place of `port`. */
  readonly socket?: string | undefined;
  /** The port for the Redis protocol; 0 picks a free one. Default: none. */
  readonly respPort?: number | undefined;
  /** A Unix socket for the Redis protocol, in place of `respPort`. */
  readonly respSocket?: string | undefined;
  /** A caller must show one of these, on either protocol. 1 to 8 tokens, each of 16 to 256 visible ASCII characters. */
  readonly tokens?: readonly string[] | undefined;
  /** Serves without a token on any address, and under any host name. */
  readonly allowAnonymous?: boolean | undefined;
  /** A certificate chain and its key, in PEM. Both protocols then use TLS on their ports. */
  readonly tls?: { readonly cert: string | Uint8Array; readonly key: string | Uint8Array } | undefined;
  /** Lets every caller encode and decode the opaque tokens of `graupel/mask`. It cannot go with `allowAnonymous`. */
  readonly key?: Key | undefined;
  /** Up to 32 more keys whose tokens are still decoded. */
  readonly oldKeys?: readonly Key[] | undefined;
  /** The sequences that callers may draw from, by name. Default: none. */
  readonly sequences?: Readonly<Record<string, SequenceMode>> | undefined;
  /** For all of them, as in `openSequence`. */
  readonly afterFailover?: SequenceOptions["afterFailover"];
  /** How many scopes that the store does not hold yet callers may start, while this server runs. Default: 0. */
  readonly maxNewScopes?: number | undefined;
  /** Open connections for each protocol, past which new ones are closed at once: 1 to 1,000,000. Default: 10,000. */
  readonly maxConnections?: number | undefined;
  /** How long a connection may go without a request: 1,000 to 86,400,000. Default: 300,000. */
  readonly idleMs?: number | undefined;
  /** How long `close()` goes on serving with `/readyz` failing, for a balancer to notice: 0 to 600,000. Default: 0. */
  readonly drainMs?: number | undefined;
  /** Adds a `request` event for each HTTP request and Redis command. */
  readonly logRequests?: boolean | undefined;
  /** Called synchronously with each event, `listening` first. What it throws is dropped. Default: alarms go to stderr. */
  readonly onEvent?: ((event: ServerEvent) => void) | undefined;
}

/** What a server reports through `onEvent`: its own events, and those of its generator and its sequences. */
export type ServerEvent =
  | GeneratorEvent
  | SequenceEvent
  | (BaseEvent<"listening"> & { readonly url: string; readonly respUrl: string | undefined; readonly node: number })
  | (BaseEvent<"starting"> & { readonly error: ErrorJson })
  | (BaseEvent<"request"> & { readonly protocol: Protocol })
  | (BaseEvent<"connections-refused"> & { readonly protocol: Protocol })
  | (BaseEvent<"internal-error"> & { readonly error: ErrorJson })
  | BaseEvent<"draining">
  | BaseEvent<"closed">;
