// Where a store's servers are and how to connect to them, whether a URL said so or the user's client.
import type { Host } from "../network/url.ts";
import type { Keyspace } from "./client-locations.ts";
import type { Dial, DialAt } from "./drivers.ts";

/** A server that the user named. */
export interface Seed {
  /** Absent for a Unix socket, or where only the driver knows it. */
  readonly host?: string | undefined;
  readonly dial: Dial;
}

export interface Sentinels {
  readonly masterName: string;
  readonly hosts: readonly Host[];
  readonly dialAt: DialAt;
}

export type Topology = {
  /** Connects to a data server that a sentinel or a cluster's node has named. */
  readonly dialAt: DialAt;
  readonly keyspace: Keyspace;
} & (
  | { readonly kind: "sentinel"; readonly sentinels: Sentinels }
  /** A `server` has one seed, which may turn out to be a node of a cluster. */
  | { readonly kind: "server" | "cluster"; readonly seeds: readonly Seed[] }
);
