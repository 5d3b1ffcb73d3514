// What a URL or the user's client says of the store's servers and keys.
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { Send } from "./drivers.ts";

/** A connection to the server that has the store's keys, and the prefix that they have there. */
export interface KeyOwner {
  readonly send: Send;
  readonly prefix: string;
}

export interface Topology {
  dial(lifetime: ConnectionLifetime, prefix: string): Promise<KeyOwner>;
  /** The database in which `dial`'s connections start. */
  readonly database: number;
  /** The database that the client has selected since it was created, if it shows one. */
  selected?(): Promise<number | undefined>;
  readonly keyPrefix?: string | Uint8Array | undefined;
  /** Set if the client's base location leaves its `keyPrefix` out: see location.ts. */
  readonly hasUnprefixedBase?: true;
}
