/**
 * The life of one connection. Whoever opens something for it says how to let go, and anyone may end it. After that
 * nothing waits on the driver, so a driver that never calls back can hang no call.
 */
export class ConnectionLifetime {
  /** Set if its process may be frozen at any moment. The server should then end it once it is idle, if it can. */
  readonly onDemand: boolean;
  #open = true;
  #error: unknown;
  readonly #cleanups = new Set<(error: unknown) => void>();

  constructor(onDemand = false) {
    this.onDemand = onDemand;
  }

  get open(): boolean {
    return this.#open;
  }

  /** Without a fault, the connection is idle and sound. Only the first call counts. */
  readonly end = (error?: unknown): void => {
    if (!this.#open) return;
    this.#open = false;
    this.#error = error;
    for (const cleanup of this.#cleanups) this.#clean(cleanup);
    this.#cleanups.clear();
  };

  /** For a socket's `close` event. */
  readonly onClosed = (): void => this.end(new Error("The connection was closed"));

  /** Calls back when the connection ends, or now if it has. Returns how to cancel. */
  onEnd(cleanup: (error: unknown) => void): () => void {
    if (this.#open) this.#cleanups.add(cleanup);
    else this.#clean(cleanup);
    return () => this.#cleanups.delete(cleanup);
  }

  /** Checks as `work` does, or with the fault that ends the connection first. */
  race<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject).finally(this.onEnd(reject));
    });
  }

  #clean(cleanup: (error: unknown) => void): void {
    try {
      cleanup(this.#error);
    } catch {
      // Drivers throw on closing what is already closed.
    }
  }
}
