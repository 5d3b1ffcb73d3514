// A SQL store on a driver: with connections of its own, or with those of the application's pool.
import { GraupelError } from "../../core/errors.ts";
import { type ErrorRule, says, unless } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreSettings } from "../network/settings.ts";
import { type Connection, type NetworkStore, networkStore } from "../network/store.ts";

export interface Borrowed<Client> {
  readonly client: Client;
  inTransaction(): Promise<boolean>;
  /** A connection with a fault may still be running our statement, and must be destroyed. */
  release(error: unknown): void;
}

interface DriverAdapter<Client> {
  readonly errorRules: readonly ErrorRule[];
  /** Absent for the application's pool. */
  readonly connect: ((lifetime: ConnectionLifetime) => Promise<Client>) | undefined;
  checkOut(lifetime: ConnectionLifetime): Promise<Borrowed<Client>>;
  connectionTo(client: Client): Connection;
  onClose?(): void;
}

const MAX_CHECKOUTS = 8;
const IN_TRANSACTIONS =
  "The pool's connections are inside transactions, or have autocommit off. End each transaction before you release its connection, turn autocommit on, or give the store a URL.";
const SPARE_THE_POOL =
  "If long transactions can take all its connections, give the store a URL or a pool of its own. Else check that the server is up.";

/** What `pg` and `mysql2` say when their pool has a limit on waiting. */
const POOL_RULE: ErrorRule = [
  /timeout exceeded when trying to connect|No connections available|Queue limit reached/,
  "STORE_UNAVAILABLE",
  `The application's pool had no free connection. ${SPARE_THE_POOL}`,
];

export function driverStore<Client extends object>(
  settings: StoreSettings,
  adapter: DriverAdapter<Client>,
): NetworkStore {
  let waiting = 0;
  let heldAside = 0;

  /**
   * A connection from the caller's pool that is in no transaction. One that was put back inside a transaction is held
   * aside until the connection ends, or the pool would offer it again, and then goes back as it came.
   */
  async function borrow(lifetime: ConnectionLifetime): Promise<Client> {
    for (let checkouts = 0; checkouts < MAX_CHECKOUTS && lifetime.open; checkouts++) {
      waiting++;
      const borrowing = adapter.checkOut(lifetime).finally(() => waiting--);
      const borrowed = await unless((error) => heldAside > 0 && says(POOL_RULE[0])(error), borrowing);
      if (borrowed === undefined) break;
      const { client, inTransaction, release } = borrowed;
      let used = false;
      lifetime.onEnd((error) => release(used ? error : undefined));
      if (!lifetime.open) break;
      used = true;
      if (!(await inTransaction())) return client;
      used = false;
      heldAside++;
      lifetime.onEnd(() => heldAside--);
    }
    throw new GraupelError("STORE_UNAVAILABLE", IN_TRANSACTIONS);
  }

  return networkStore(settings, {
    ...adapter,
    errorRules: [POOL_RULE, ...adapter.errorRules],
    maxConnections: 4,
    callsPerConnection: 1,
    borrowed: !adapter.connect,
    // A call that is still waiting for the pool has not reached the server, which must not get the blame.
    explainSilence(time) {
      if (waiting === 0) return undefined;
      return heldAside > 0
        ? IN_TRANSACTIONS
        : `The application's pool had no free connection for ${time}. ${SPARE_THE_POOL}`;
    },
    async dial(lifetime) {
      const client = await (adapter.connect ?? borrow)(lifetime);
      return { ...adapter.connectionTo(client), identity: client };
    },
  });
}

export function notAPool(factory: string, pool: string, dialect: string): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    `${factory} takes a URL or ${pool}. A single connection will not do: it may be inside a transaction. For any other driver or an ORM, use sqlStore({ dialect: "${dialect}", query }).`,
  );
}
