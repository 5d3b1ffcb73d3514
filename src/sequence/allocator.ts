// The protocol of one counter: whoever swaps `next` forward owns the values that it stepped over.
import type { GraupelError } from "../core/errors.ts";
import { countersOf } from "../namespace/counters.ts";
import type { NamespaceView } from "../namespace/view.ts";
import type { Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { SequenceName } from "./keys.ts";
import { type Knowledge, KnownCounter, type OwnWrite } from "./known-counter.ts";
import type { LostWriteDetector } from "./lost-writes.ts";
import { aboveFloor, type CounterRecord } from "./records.ts";
import { type Block, countFrom, endOf, higher } from "./series.ts";
import { appliedNow, firstFree, hasResumed } from "./skip.ts";

/** Says how many values to take, of the `left` that there are. Called just before the swap is first sent. */
export type HowMany = (left: bigint) => number;

/** A swap whose fate is not yet known. */
interface PendingBlock {
  readonly write: Write<CounterRecord>;
  readonly block: Block;
  /** What it was planned by. */
  readonly before: Knowledge;
  /** What to check on behalf of a scope of which this client remembers nothing. */
  readonly lastWrite: OwnWrite | undefined;
}

/** One client's swaps on one counter's record. Run one of its steps at a time. */
export class BlockAllocator {
  readonly #counter: KnownCounter;
  readonly #detector: LostWriteDetector;
  readonly #namespace: NamespaceView;
  #pending: PendingBlock | undefined;
  /** Set if another client took the values before our last. A read then spares a swap that would be lost. */
  #expectsRival = false;

  constructor(id: SequenceName, scope: string | undefined, detector: LostWriteDetector, namespace: NamespaceView) {
    this.#counter = scope === undefined ? detector.counter : new KnownCounter(id, scope, namespace);
    this.#detector = detector;
    this.#namespace = namespace;
  }

  /**
   * One try for a block. If it throws, the next try sends the same swap again, and does not ask `howMany`.
   * Returns `"conflict"` when it is worth trying again at once, and `undefined` when it was to take nothing.
   */
  *take(needed: number, howMany: HowMany): Steps<Block | "conflict" | undefined> {
    try {
      return yield* this.#take(needed, howMany);
    } catch (error) {
      throw (error as GraupelError).code === "NOT_INITIALIZED" ? this.#detector.vanished(error as GraupelError) : error;
    }
  }

  *#take(needed: number, howMany: HowMany): Steps<Block | "conflict" | undefined> {
    const [counter, detector] = [this.#counter, this.#detector];
    if (this.#namespace.startWaitMs > 0) {
      yield* detector.lookDuringStartWait(counter);
      if (!detector.owesHalt) this.#namespace.checkStartWait();
    }
    yield* this.#enterTerm();
    if (detector.halted || detector.owesHalt || detector.counter.isStale) yield* detector.review();
    if (this.#pending === undefined) {
      // A close may have handed values back, so nobody is told that they have run out on the strength of an old record.
      if (this.#expectsRival || counter.latest.stored === undefined || this.#left() < needed)
        yield* detector.learn(counter);
      if (counter.isStale) return "conflict";
      const count = howMany(this.#left());
      if (count === 0) return undefined;
      const [block, before] = [{ first: this.#first(), count }, counter.latest];
      const lastWrite = before.own === undefined ? detector.lastWrite : undefined;
      this.#pending = { write: this.#prepareBlock(block), block, before, lastWrite };
    }
    return yield* this.#settle(this.#pending);
  }

  /** Gives up a swap that is under way, so that its block is never used. */
  forget(): void {
    this.#pending = undefined;
  }

  /** For a close: the block of a swap that is still under way, if it is ours. */
  *finish(): Steps<Block | undefined> {
    if (this.#pending === undefined) return undefined;
    // The same close may be handing back the last acknowledged block, which would look like a loss.
    const outcome = yield* this.#settle({ ...this.#pending, lastWrite: undefined });
    return outcome === "conflict" ? undefined : outcome;
  }

  /**
   * Gives up a block that nobody will use, if the record still ends with it. The swap is from our own bytes, so it
   * fails if anyone has come since; and once it has landed, no straggling swap of ours can.
   */
  *handBack(tail: Block): Steps<void> {
    const before = this.#counter.latest;
    const { stored, own } = before;
    const isLast = stored?.bytes === own?.write.bytes && endOf(tail, this.#detector.series.step) === own?.end;
    if (!isLast || this.#counter.isStale) return;
    const write = this.#prepare({ next: `${tail.first}`, handedBackFrom: `${own.end}` }, false);
    // A record that ends lower than this client's last write would look like a loss.
    this.#detector.lastWrite = undefined;
    own.end = tail.first;
    const outcome = yield* write.sendUnlessOutdated();
    if (outcome?.acknowledged) return;
    if (outcome !== undefined) yield* this.#learn(before, outcome.found);
    // Our values may lie past the skip, and this is the last chance to say so.
    yield* this.#enterTerm();
  }

  *#settle({ write, block, before, lastWrite }: PendingBlock): Steps<Block | "conflict"> {
    const [counter, detector, { takeoverId }] = [this.#counter, this.#detector, before];
    const outcome = yield* write.sendUnlessOutdated();
    if (!outcome?.acknowledged) {
      this.#pending = undefined;
      if (outcome !== undefined) yield* this.#learn(before, outcome.found);
      return "conflict";
    }
    // A new term with no takeover has lost nothing, so dropping the block for it would only leave a gap.
    const sound = (yield* this.#verify(block, lastWrite)) && takeoverId === this.#namespace.takeoverId;
    const stored = outcome.acknowledged;
    const own = { write: { ...stored, key: counter.key, takeoverId, counter }, end: BigInt(stored.record.next) };
    this.#pending = undefined;
    counter.wrote(before, stored, sound ? own : undefined);
    if (!sound) return "conflict";
    this.#expectsRival = block.first !== (before.own?.end ?? block.first);
    detector.lastWrite = own.write;
    detector.highestOwn = higher(detector.highestOwn, own.end - detector.series.step);
    return block;
  }

  /**
   * Whether a block that the store has acknowledged may be used. A fence rewrites the sequence's own record, so no swap
   * on that can miss one. It leaves a scope's alone, so after each swap on a scope we read the floor; only after,
   * since a swap may land long after it was planned.
   */
  *#verify(block: Block, lastWrite: OwnWrite | undefined): Steps<boolean> {
    if (lastWrite !== undefined) yield* this.#detector.checkLastWrite(lastWrite);
    const mustAsk = this.#detector.halted || this.#counter.scope !== undefined;
    return !mustAsk || block.first >= aboveFloor(yield* this.#detector.review());
  }

  /** From a swap that was planned by `before`, and refused. */
  #learn(before: Knowledge, found: string | undefined): Steps<void> {
    const { termKey, takeoverId } = before;
    return this.#detector.learn(this.#counter, { before, termKey, takeoverId, stored: this.#counter.parse(found) });
  }

  /** Checks the record in the namespace's present term, if that has yet to be done. */
  *#enterTerm(): Steps<void> {
    while (this.#counter.isStale) {
      this.#pending = undefined;
      yield* this.#detector.learn(this.#counter);
    }
  }

  #first(): bigint {
    return firstFree(this.#counter.latest.stored?.record, this.#detector.record, this.#namespace.meta);
  }

  #left(): bigint {
    return countFrom(this.#detector.series, this.#first());
  }

  #prepareBlock(block: Block): Write<CounterRecord> {
    const { takeoverId, meta } = this.#namespace;
    const resumes = takeoverId !== undefined && !hasResumed(this.#counter.latest.stored?.record, meta);
    const changes = {
      next: `${endOf(block, this.#detector.series.step)}`,
      applied: appliedNow(meta),
      handedBackFrom: undefined,
      ...(resumes && { takeover: takeoverId, resumedAt: `${block.first}` }),
    };
    return this.#prepare(changes, true);
  }

  /** A write that was planned before a skip is outdated by it. */
  #prepare(changes: CounterRecord, takesValues: boolean): Write<CounterRecord> {
    const [namespace, { key, scope, latest }] = [this.#namespace, this.#counter];
    const { skipped } = countersOf(namespace.meta);
    const writer = namespace.writer((meta) => {
      if (takesValues) namespace.checkStartWait();
      return countersOf(meta).skipped === skipped;
    });
    return new Write(key, latest.stored, { ...(latest.stored?.record ?? { scope }), ...changes }, writer);
  }
}
