// The rule of the whole protocol: a range is ours only when the store has acknowledged a write of ours that covers it.
//
// Reading our own bytes back is not enough, because a store can show a write that it has not made durable: PostgreSQL
// after a wait for its standby was cut short, the file store after a failed sync. A read only tells which record to
// write over next.
import { GraupelError } from "../core/errors.ts";
import { FORMAT_VERSION, type Stored } from "./record.ts";
import { type Conditions, get, type Steps, swap } from "./steps.ts";

/** Either the store acknowledged this record, or it holds another writer's bytes, or none. */
export type WriteOutcome<Body> =
  { readonly acknowledged: Stored<Body> } | { readonly acknowledged: undefined; readonly found: string | undefined };

/** On whose behalf a write is made. A `Runtime` is one, that sets no conditions. */
export interface Writer {
  nonce(): string;
  /** What must be written before any swap of this writer's. */
  prepare?(): Steps<void>;
  /** Whether what the write was planned by has changed, so that it is no longer to be made. It throws to put it off. */
  isOutdated?(): boolean;
  /** What the next swap must name. */
  conditions?(): Conditions;
  onAcknowledged?(): void;
  /** Asked when a swap was refused though no other writer came first. Returns whether the conditions have changed. */
  recheck?(used: Conditions): Steps<boolean>;
}

const MAX_SWAPS_A_SEND = 4;

/** One change to one record. It may take several swaps, which differ only in `rev`; all carry its nonce. */
export class Write<Body extends object> {
  readonly #key: string;
  readonly #writer: Writer;
  readonly #original: string | undefined;
  #expected: string | undefined;
  #next: Stored<Body>;

  constructor(key: string, previous: Stored<unknown> | undefined, body: Body, writer: Writer) {
    this.#key = key;
    this.#writer = writer;
    this.#original = previous?.bytes;
    this.#expected = previous?.bytes;
    this.#next = serialize({
      ...body,
      v: FORMAT_VERSION,
      rev: (previous?.record.rev ?? 0) + 1,
      nonce: writer.nonce(),
    });
  }

  /**
   * Sends the write until the store acknowledges it, or shows that another writer came first.
   * If this throws, the write may still land: send it again before any other to its key.
   */
  *send(): Steps<WriteOutcome<Body>> {
    const outcome = yield* this.sendUnlessOutdated();
    if (outcome === undefined) throw outdated(this.#key);
    return outcome;
  }

  /** `send`, but it returns nothing once the write is outdated. That write never counts, and must be planned anew. */
  *sendUnlessOutdated(): Steps<WriteOutcome<Body> | undefined> {
    if (this.#writer.prepare) yield* this.#writer.prepare();
    for (let swaps = 0; swaps < MAX_SWAPS_A_SEND; swaps++) {
      if (this.#writer.isOutdated?.()) return undefined;
      const conditions = this.#writer.conditions?.() ?? {};
      if (yield* swap(this.#key, this.#expected, this.#next.bytes, conditions)) {
        this.#writer.onAcknowledged?.();
        return { acknowledged: this.#next };
      }
      const found = yield* get(this.#key);
      if (found === this.#expected) {
        if (this.#writer.recheck && (yield* this.#writer.recheck(conditions))) continue;
        throw this.#unsettled("yet shows the value expected");
      }
      // An earlier swap of ours landed unacknowledged, or it did and has since vanished.
      if (!this.#isOurs(found) && found !== this.#original) return { acknowledged: undefined, found };
      this.#expected = found;
      this.#next = serialize({ ...this.#next.record, rev: this.#next.record.rev + 1 });
      // A guard that is checked late refuses a swap that has landed.
      if (this.#writer.recheck) yield* this.#writer.recheck(conditions);
    }
    throw this.#unsettled(`${MAX_SWAPS_A_SEND} times in a row, though no other writer came first`);
  }

  #isOurs(bytes: string | undefined): boolean {
    return bytes?.includes(`"nonce":"${this.#next.record.nonce}"`) ?? false;
  }

  #unsettled(detail: string): GraupelError {
    return new GraupelError("STORE_UNAVAILABLE", `The store refused a swap on "${this.#key}", ${detail}.`);
  }
}

export function outdated(key: string): GraupelError {
  return new GraupelError("STORE_UNAVAILABLE", `The namespace of "${key}" changed during a write, as in a failover.`);
}

function serialize<Body>(record: Stored<Body>["record"]): Stored<Body> {
  return { record, bytes: JSON.stringify(record) };
}
