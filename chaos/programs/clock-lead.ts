// How far this host's clock has seemed to be ahead of the store's. IDs may follow the store's clock when that is far.
import type { Store } from "graupel/stores";

/** Follows one generator's life. */
export interface ClockLead {
  /** The most so far, of the leads that the library neither ignores nor refuses. */
  readonly ms: number;
  stop(): void;
}

/** A host that is further ahead gets `CLOCK_SKEW`: the default `maxSkewMs`, and a slow answer. */
const REFUSED_MS = 20_000;

interface Follower {
  /** The store's clock less monotonic time, by the reading that makes it earliest. */
  offsetMs: number;
  ms: number;
}

/** Watches the calls of `store`, and returns the function that starts to follow. A lead up to `toleranceMs` counts as none. */
export function watchClockLead(store: Store, toleranceMs: number): () => ClockLead {
  const followers = new Set<Follower>();
  function compare(): void {
    for (const follower of followers) {
      const leadMs = Math.ceil(Date.now() - performance.now() - follower.offsetMs) + 2;
      if (leadMs > toleranceMs && leadMs < REFUSED_MS) follower.ms = Math.max(follower.ms, leadMs);
    }
  }
  function noteReading(storeMs: number | undefined): void {
    if (storeMs === undefined) return;
    // After the library has dated the answer, so that a pause between the two cannot shorten the lead.
    setImmediate(() => {
      for (const follower of followers) follower.offsetMs = Math.min(follower.offsetMs, storeMs - performance.now());
      compare();
    });
  }
  /** The library looks at the host's clock between two calls, so each call's start and end are compared. */
  function watch<Args extends unknown[], Answer>(
    call: (...args: Args) => Promise<Answer>,
    timeOf: (answer: Answer) => number | undefined = () => undefined,
  ) {
    return async (...args: Args) => {
      compare();
      const answer = await call.apply(store, args).finally(compare);
      noteReading(timeOf(answer));
      return answer;
    };
  }
  const { get, list, swap, now, term, sync } = store;
  // The file store has no clock of its own.
  if (sync === undefined) {
    Object.assign(store, { get: watch(get), list: watch(list), swap: watch(swap) });
    if (now) store.now = watch(now, (ms) => ms);
    if (term) store.term = watch(term, (answer) => answer?.nowMs);
  }

  return () => {
    const follower = { offsetMs: Number.POSITIVE_INFINITY, ms: 0, stop: () => void followers.delete(follower) };
    followers.add(follower);
    return follower;
  };
}
