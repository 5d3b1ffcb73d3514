// The contract of a client, as its users see it.
import type { CallOptions } from "../core/wait.ts";

/**
 * Gets Snowflake IDs from sidecars. It refuses servers that are not all on one namespace of one store.
 * They rise in the order of the calls for as long as one server answers.
 */
export interface IdClient {
  /**
   * An ID that nobody else gets. Without `prefetch`, it is minted after this call begins.
   * @throws the retryable `SERVER_UNAVAILABLE` after `timeoutMs`, and `OVERLOADED`; `UNAUTHORIZED`;
   * `SETTINGS_MISMATCH` for servers on different stores; `ABORTED`; `CLOSED`
   */
  next(options?: CallOptions): Promise<bigint>;
  /** `next()` in decimal, for JSON. */
  nextString(options?: CallOptions): Promise<string>;
  /** Up to 10,000 IDs, by the rules of `next()`. */
  nextMany(count: number, options?: CallOptions): Promise<bigint[]>;
  /** Fails the calls under way with `CLOSED`, and closes its connections. An idle client lets the process end anyway. */
  close(): Promise<void>;
  /** `close()`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** IDs kept at hand, so that most calls need no request. */
export interface Prefetch {
  /** How many: 1 to 10,000. More are fetched when a call leaves half of them or fewer. */
  readonly count: number;
  /** No call gets an ID that was minted longer than this before it began: 1 to 86,400,000. Default: 1,000. */
  readonly maxAgeMs?: number | undefined;
}

/** What `createClient` takes. */
export interface ClientOptions {
  /**
   * 1 to 64 servers, as `http://host:port`, `https://host:port` or `unix:/path`: a list, or text with commas between.
   * The client starts with the first, and stays with one until it fails. `undefined` is refused.
   */
  readonly urls: string | readonly string[] | undefined;
  /** The token that the servers require, if they do. */
  readonly token?: string | undefined;
  /** The certificates to trust for `https`, in PEM, in place of the system's. */
  readonly ca?: string | Uint8Array | undefined;
  /** How long a call may take, over all its attempts: 1 to 86,400,000. Default: 10,000. */
  readonly timeoutMs?: number | undefined;
  /** How long one server may take before the next is asked: 1 to 86,400,000. Default: 1,000. */
  readonly attemptTimeoutMs?: number | undefined;
  /** Default: none. */
  readonly prefetch?: Prefetch | undefined;
}
