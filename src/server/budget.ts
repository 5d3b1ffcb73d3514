// What all connections together may have in flight, on either protocol, and who gives way when they want more.
import { GraupelError } from "../core/errors.ts";
import { MAX_BATCH_IDS, MAX_BUFFERED_BYTES } from "./limits.ts";

/** A connection, as the budget sees it. */
export interface Caller {
  /** Whether it has sent more requests behind the one that is being answered. */
  readonly pipelining: boolean;
  /** Set if its requests cannot be kept waiting for a turn. */
  readonly urgent?: boolean;
  /** Closes it at once, and frees all that is buffered for it. */
  cut(reason: unknown): void;
}

/** A request for many IDs whose reply has not begun. */
export interface Claim {
  readonly count: number;
  /** The heaviest claim is the first to be refused. */
  readonly weight: number;
  refuse(reason: GraupelError): void;
}

const TOO_MANY_IDS = new GraupelError(
  "OVERLOADED",
  `Batches for ${MAX_BATCH_IDS} IDs are waiting, which is the limit. Try again, ask for fewer, or run more servers.`,
);
const TOO_MUCH_BUFFERED = new GraupelError("OVERLOADED", `Over ${MAX_BUFFERED_BYTES} bytes are buffered for callers.`);

/** Past either limit the caller that weighs most gives way, and not the one that came last. So none can shut out the rest. */
export class Budget {
  readonly #claims = new Set<Claim>();
  #ids = 0;
  /** The caller that has gone longest without taking any of its bytes comes first. */
  readonly #buffered = new Map<Caller, number>();
  #bytes = 0;

  /** Whether a connection should put off what it can do without. */
  get tight(): boolean {
    return this.#bytes > MAX_BUFFERED_BYTES / 2;
  }

  /** Counts a claim until it is released. To make room it refuses the heaviest, which may be this one. */
  admit(claim: Claim): void {
    this.#claims.add(claim);
    this.#ids += claim.count;
    while (this.#ids > MAX_BATCH_IDS) {
      const heaviest = this.#heaviest();
      this.release(heaviest);
      heaviest.refuse(TOO_MANY_IDS);
    }
  }

  release(claim: Claim): void {
    if (this.#claims.delete(claim)) this.#ids -= claim.count;
  }

  /** Sets how many bytes are buffered for a caller: replies that it has not read, and requests that wait behind others. */
  hold(caller: Caller, bytes: number): void {
    const before = this.#buffered.get(caller) ?? 0;
    if (bytes === before) return;
    this.#bytes += bytes - before;
    if (bytes < before) this.#buffered.delete(caller);
    if (bytes > 0) this.#buffered.set(caller, bytes);
    while (this.#bytes > MAX_BUFFERED_BYTES) {
      const [slowest, held] = this.#buffered.entries().next().value as [Caller, number];
      this.#buffered.delete(slowest);
      this.#bytes -= held;
      slowest.cut(TOO_MUCH_BUFFERED);
    }
  }

  /** Of equals it is the latest, on which the least work has been spent. */
  #heaviest(): Claim {
    let heaviest: Claim | undefined;
    for (const claim of this.#claims) if (claim.weight >= (heaviest?.weight ?? 0)) heaviest = claim;
    return heaviest as Claim;
  }
}
