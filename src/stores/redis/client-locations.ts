// Reads from the user's client which database its commands go to, and what it puts before their keys.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { withDeadline } from "../../core/wait.ts";
import type { StoreSettings } from "../network/settings.ts";
import type { KeyPrefix, NodeRedis } from "./drivers.ts";
import type { Locations } from "./location.ts";

/** What a client says of its keys. */
export interface Keyspace {
  readonly keyPrefix?: KeyPrefix;
  /** The database that it was created with, in which its duplicates start. */
  readonly database: number;
  /** Set if the first release took this kind of client and left its `keyPrefix` out. */
  readonly prefixWasMissed?: boolean;
  /** The database that it has selected since, if it shows one. */
  selected?(): Promise<number | undefined>;
}

/** A client that is blocked in a command of its own does not answer, and the store must open all the same. */
const SHARE_OF_DEADLINE = 1 / 3;
const MAX_ANSWER_WAIT_MS = 1000;

export function locatorOf(keyspace: Keyspace, { location: prefix }: StoreSettings): () => Promise<Locations> {
  const { keyPrefix, database, prefixWasMissed } = keyspace;
  const bytes = Buffer.from(keyPrefix ?? "");
  if (!Buffer.from(`${bytes}`).equals(bytes)) {
    throw new GraupelError("INVALID_ARGUMENT", "redisStore takes a client whose keyPrefix is text.");
  }
  const whole = `${bytes}${prefix}`;
  /** The first answer stands, so that a later SELECT does not move a store that is in use. */
  let selected: number | undefined;
  return async () => {
    selected ??= await keyspace.selected?.();
    return {
      intended: { database: selected ?? database, prefix: whole },
      released: { database, prefix: prefixWasMissed ? prefix : whole },
    };
  };
}

/** The `redis` package keeps its database private, so only the server can say. */
export function askDatabase(client: NodeRedis, timeoutMs: number): () => Promise<number | undefined> {
  let asking: Promise<unknown> | undefined;
  const timedOut = () => new GraupelError("STORE_UNAVAILABLE", "The client did not answer.");
  const deadline = { timeoutMs: Math.min(timeoutMs * SHARE_OF_DEADLINE, MAX_ANSWER_WAIT_MS), timedOut };
  return async () => {
    if (!client.isOpen) return undefined;
    const promised = client.options?.legacyMode ? (client.v4 ?? client) : client;
    asking ??= promised.sendCommand(["CLIENT", "INFO"]).finally(() => {
      asking = undefined;
    });
    const answer = asking;
    const reply = await withDeadline(systemRuntime, deadline, () => answer).catch(() => "");
    const database = /(?:^| )db=(\d+)/.exec(`${reply}`)?.[1];
    if (database !== undefined) return Number(database);
    if (client.isOpen && !client.isReady) throw new Error("The client that was given to redisStore is not connected");
    return undefined;
  };
}
