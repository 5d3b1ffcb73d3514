// The cap on the bytes that are buffered for all connections together, on either protocol.
import { GraupelError } from "../core/errors.ts";
import { MAX_BUFFERED_BYTES } from "./limits.ts";

/** A connection, as the budget sees it. */
interface Holder {
  /** Closes it at once, and frees all that is buffered for it. */
  cut(reason: GraupelError): void;
}

const TOO_MUCH_BUFFERED = new GraupelError("OVERLOADED", `Over ${MAX_BUFFERED_BYTES} bytes are buffered for callers.`);

/** Past the cap the slowest connection gives way, and not the one that came last. So none can shut out the rest. */
export class Budget {
  /** The connection whose bytes have gone longest without falling comes first. */
  readonly #buffered = new Map<Holder, number>();
  #bytes = 0;

  /** Whether a connection should put off what it can do without. */
  get tight(): boolean {
    return this.#bytes > MAX_BUFFERED_BYTES / 2;
  }

  /** Sets how many bytes are buffered for a connection: replies that it has not read, and requests that wait. */
  hold(holder: Holder, bytes: number): void {
    const before = this.#buffered.get(holder) ?? 0;
    if (bytes === before) return;
    this.#bytes += bytes - before;
    if (bytes < before) this.#buffered.delete(holder);
    if (bytes > 0) this.#buffered.set(holder, bytes);
    while (this.#bytes > MAX_BUFFERED_BYTES) {
      const [slowest, held] = this.#buffered.entries().next().value as [Holder, number];
      this.#buffered.delete(slowest);
      this.#bytes -= held;
      slowest.cut(TOO_MUCH_BUFFERED);
    }
  }
}
