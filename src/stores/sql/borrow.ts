// How a SQL store uses the application's own pool.
import { GraupelError } from "../../core/errors.ts";
import type { ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";

export interface Borrowed<Client> {
  readonly client: Client;
  inTransaction(): Promise<boolean>;
  /** A connection with a fault may still be running our statement, and must be destroyed. */
  release(error: unknown): void;
}

const MAX_CHECKOUTS = 8;
const SPARE_THE_POOL =
  "If long transactions can take all its connections, give the store a URL or a pool of its own. Else check that the server is up.";

/** What `pg` and `mysql2` say when their pool has a limit on waiting. */
export const POOL_RULE: ErrorRule = [
  /timeout exceeded when trying to connect|No connections available|Queue limit reached/,
  "STORE_UNAVAILABLE",
  `The application's pool had no free connection. ${SPARE_THE_POOL}`,
];

export class Borrower<Client> {
  readonly #checkOut: (lifetime: ConnectionLifetime) => Promise<Borrowed<Client>>;
  #waiting = 0;

  constructor(checkOut: (lifetime: ConnectionLifetime) => Promise<Borrowed<Client>>) {
    this.#checkOut = checkOut;
  }

  /**
   * A connection from the caller's pool that is in no transaction. One that was put back inside a transaction is held
   * aside until the connection ends, or the pool would offer it again, and then goes back as it came.
   */
  async borrow(lifetime: ConnectionLifetime): Promise<Client> {
    for (let checkouts = 0; checkouts < MAX_CHECKOUTS && lifetime.open; checkouts++) {
      this.#waiting++;
      const { client, inTransaction, release } = await this.#checkOut(lifetime).finally(() => this.#waiting--);
      let used = false;
      lifetime.onEnd((error) => release(used ? error : undefined));
      if (!lifetime.open) break;
      used = true;
      if (!(await inTransaction())) return client;
      used = false;
    }
    throw new GraupelError(
      "STORE_UNAVAILABLE",
      "The pool's connections are inside transactions, or have autocommit off. End each transaction before you release its connection, or give the store a URL.",
    );
  }

  /** A call that is still waiting for the pool has not reached the server, which must not get the blame. */
  readonly explainSilence = (time: string): string | undefined =>
    this.#waiting > 0 ? `The application's pool had no free connection for ${time}. ${SPARE_THE_POOL}` : undefined;
}

export function notAPool(factory: string, pool: string, dialect: string): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    `${factory} takes a URL or ${pool}. A single connection will not do: it may be inside a transaction. For any other driver or an ORM, use sqlStore({ dialect: "${dialect}", query }).`,
  );
}
