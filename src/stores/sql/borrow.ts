// How a SQL store uses the application's own pool.
import { GraupelError } from "../../core/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";

export interface Borrowed<Client> {
  readonly client: Client;
  inTransaction(): Promise<boolean>;
  /** A connection with a fault may still be running our statement, and must be destroyed. */
  release(error: unknown): void;
}

const MAX_CHECKOUTS = 8;

/**
 * A connection from the caller's pool that is in no transaction. One that was put back inside a transaction is held
 * aside until the connection ends, or the pool would offer it again, and then goes back as it came.
 */
export async function borrow<Client>(
  lifetime: ConnectionLifetime,
  checkOut: () => Promise<Borrowed<Client>>,
): Promise<Client> {
  for (let checkouts = 0; checkouts < MAX_CHECKOUTS && lifetime.open; checkouts++) {
    const { client, inTransaction, release } = await checkOut();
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

export function notAPool(factory: string, pool: string): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    `${factory} takes a URL or ${pool}. A single connection will not do: it may be inside a transaction.`,
  );
}
