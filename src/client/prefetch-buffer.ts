interface Batch {
  /** Highest first, so that the next is popped off the end. */
  readonly ids: bigint[];
  /** When it was asked for. None of its IDs is older. */
  readonly askedMs: number;
}

/**
 * The IDs that have arrived and are not handed out yet, oldest first. A call may have those that were asked for no more
 * than `maxAgeMs` before it began. With a `maxAgeMs` of 0 that means after it began, which is a client with no prefetch.
 */
export class PrefetchBuffer {
  size = 0;
  readonly #maxAgeMs: number;
  readonly #batches: Batch[] = [];

  constructor(maxAgeMs: number) {
    this.#maxAgeMs = maxAgeMs;
  }

  add(ids: bigint[], askedMs: number): void {
    this.#batches.push({ ids: ids.reverse(), askedMs });
    this.size += ids.length;
  }

  /** Tops `into` up to `count`, and says whether it got there. Assumes that calls come in the order that they began. */
  take(into: bigint[], count: number, startMs: number): boolean {
    while (into.length < count) {
      const batch = this.#batches[0];
      if (batch === undefined) return false;
      if (batch.ids.length > 0 && startMs - batch.askedMs <= this.#maxAgeMs) {
        into.push(batch.ids.pop() as bigint);
        this.size--;
      } else {
        this.size -= batch.ids.length;
        this.#batches.shift();
      }
    }
    return true;
  }
}
