// The protocol of one counter: whoever swaps `next` forward owns the values that it stepped over.
import type { Runtime } from "../core/runtime.ts";
import type { Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import type { LastAcknowledged, LostWriteDetector } from "./lost-writes.ts";
import { aboveFloor, type CounterRecord, parseScope, parseSequence, type SequenceRecord, wentBack } from "./records.ts";
import { type Block, countFrom, endOf, firstFrom, higher } from "./series.ts";

/** Says how many values to take, of the `left` that there are. Called just before the swap is first sent. */
export type Plan = (left: bigint) => number;

/** A swap whose fate is not yet known. */
interface Pending {
  readonly write: Write<CounterRecord>;
  readonly block: Block;
  /** What to check on behalf of a scope of which this client remembers nothing. */
  readonly lastAcknowledged: LastAcknowledged | undefined;
}

/** One client's dealings with one counter's record. Run one of its steps at a time. */
export class BlockAllocator {
  readonly #key: string;
  readonly #scope: string | undefined;
  readonly #detector: LostWriteDetector;
  readonly #runtime: Runtime;
  /** The latest record seen, which spares a read before each swap. */
  #known: Stored<CounterRecord> | undefined;
  #knownIsOurs = false;
  /** The end of the last block taken here, or 0. */
  #ownEnd = 0n;
  #pending: Pending | undefined;

  constructor(id: SequenceName, scope: string | undefined, detector: LostWriteDetector, runtime: Runtime) {
    this.#key = counterKey(id, scope);
    this.#scope = scope;
    this.#detector = detector;
    this.#runtime = runtime;
    if (scope === undefined) this.#known = detector.stored;
  }

  /**
   * One try for a block. If it throws, the next try sends the same swap again, and does not ask `plan`.
   * Returns `"conflict"` when it is worth trying again at once, and `undefined` when the plan was to take nothing.
   */
  *take(needed: number, plan: Plan): Steps<Block | "conflict" | undefined> {
    if (this.#detector.halted) yield* this.#detector.review();
    if (this.#pending === undefined) {
      // A close may have handed values back, so nobody is told that they have run out on the strength of an old record.
      if (this.#known === undefined || this.#left() < needed) yield* this.#learn(yield* this.#read());
      const count = plan(this.#left());
      if (count === 0) return undefined;
      const block = { first: this.#first(), count };
      const write = this.#prepare(endOf(block, this.#detector.series.step));
      this.#pending = {
        write,
        block,
        lastAcknowledged: this.#ownEnd === 0n ? this.#detector.lastAcknowledged : undefined,
      };
    }
    return yield* this.#settle(this.#pending);
  }

  /** For a close: the block of a swap that is still under way, if it is ours. */
  *finish(): Steps<Block | undefined> {
    if (this.#pending === undefined) return undefined;
    // The same close may be handing back the last acknowledged block, which would look like a loss.
    const outcome = yield* this.#settle({ ...this.#pending, lastAcknowledged: undefined });
    return outcome === "conflict" ? undefined : outcome;
  }

  /**
   * Gives up a block that nobody will use, if the record still ends with it. The swap is from our own bytes, so it
   * fails if anyone has come since; and once it has landed, no straggling swap of ours can.
   */
  *handBack(tail: Block): Steps<void> {
    const isLast = this.#knownIsOurs && endOf(tail, this.#detector.series.step) === this.#ownEnd;
    if (!isLast) return;
    const outcome = yield* this.#prepare(tail.first).send();
    this.#ownEnd = tail.first;
    if (!outcome.acknowledged) yield* this.#learn(this.#parse(outcome.found));
  }

  *#settle({ write, block, lastAcknowledged }: Pending): Steps<Block | "conflict"> {
    const outcome = yield* write.send();
    if (!outcome.acknowledged) {
      this.#pending = undefined;
      yield* this.#learn(this.#parse(outcome.found));
      return "conflict";
    }
    const sound = yield* this.#verify(block, lastAcknowledged);
    this.#pending = undefined;
    const stored = outcome.acknowledged;
    this.#known = stored;
    this.#knownIsOurs = sound;
    if (!sound) return "conflict";
    this.#ownEnd = BigInt(stored.record.next);
    this.#detector.lastAcknowledged = { stored, reread: () => this.#read() };
    return block;
  }

  /**
   * Whether a block that the store has acknowledged may be used. A fence rewrites the sequence's own record, so no swap
   * on that can miss one. It may pass over a scope's, so after each swap on a scope we read the floor; only after,
   * since a swap may land long after it was planned.
   */
  *#verify(block: Block, lastAcknowledged: LastAcknowledged | undefined): Steps<boolean> {
    if (lastAcknowledged !== undefined) {
      const { stored, reread } = lastAcknowledged;
      if (wentBack(stored, yield* reread(), BigInt(stored.record.next))) this.#detector.lost(stored.record);
    }
    const mustAsk = this.#detector.halted || this.#scope !== undefined;
    return !mustAsk || block.first >= aboveFloor(yield* this.#detector.review());
  }

  /** Takes a record as the latest, unless it shows that the sequence must halt. */
  *#learn(found: Stored<CounterRecord> | undefined): Steps<void> {
    const known = this.#known;
    if (found?.bytes === known?.bytes) return;
    this.#knownIsOurs = false;
    if (known !== undefined && wentBack(known, found, this.#ownEnd)) {
      this.#detector.lost(known.record);
      yield* this.#detector.review();
      this.#ownEnd = 0n;
      // The sequence's own record is there again, or the review would have thrown.
      if (this.#scope === undefined) found = this.#detector.stored;
    } else if (this.#scope === undefined && this.#detector.isNews((found as Stored<SequenceRecord>).record)) {
      yield* this.#detector.review();
    }
    this.#known = found;
  }

  #first(): bigint {
    const next = BigInt(this.#known?.record.next ?? 0);
    return firstFrom(this.#detector.series, higher(next, aboveFloor(this.#detector.stored.record)));
  }

  #left(): bigint {
    return countFrom(this.#detector.series, this.#first());
  }

  #prepare(next: bigint): Write<CounterRecord> {
    const rest = this.#known?.record ?? { scope: this.#scope };
    return new Write(this.#key, this.#known, { ...rest, next: `${next}` }, this.#runtime);
  }

  *#read(): Steps<Stored<CounterRecord> | undefined> {
    return this.#parse(yield* get(this.#key));
  }

  #parse(bytes: string | undefined): Stored<CounterRecord> | undefined {
    if (bytes === undefined) return undefined;
    return (this.#scope === undefined ? parseSequence : parseScope)(this.#key, bytes);
  }
}
