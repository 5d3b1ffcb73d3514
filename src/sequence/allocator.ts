// The protocol of one counter: whoever swaps `next` forward owns the values that it stepped over.
import type { GraupelError } from "../core/errors.ts";
import { countersOf } from "../namespace/counters.ts";
import type { NamespaceView } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import type { LastAcknowledged, LostWriteDetector } from "./lost-writes.ts";
import { aboveFloor, type CounterRecord, parseScope, parseSequence, type SequenceRecord, wentBack } from "./records.ts";
import { type Block, countFrom, endOf, higher } from "./series.ts";
import { appliedNow, firstFree, hasResumed, resumePoint } from "./skip.ts";

/** Says how many values to take, of the `left` that there are. Called just before the swap is first sent. */
export type Plan = (left: bigint) => number;

/** A swap whose fate is not yet known. */
interface Pending {
  readonly write: Write<CounterRecord>;
  readonly block: Block;
  readonly takeoverId: string | undefined;
  /** What to check on behalf of a scope of which this client remembers nothing. */
  readonly lastAcknowledged: LastAcknowledged | undefined;
}

/** One client's dealings with one counter's record. Run one of its steps at a time. */
export class BlockAllocator {
  readonly #key: string;
  readonly #scope: string | undefined;
  readonly #detector: LostWriteDetector;
  readonly #namespace: NamespaceView;
  /** The latest record seen, which spares a read before each swap. */
  #known: Stored<CounterRecord> | undefined;
  #knownIsOurs = false;
  /** The last record that gave this client a block, and where that block now ends. */
  #own: { readonly write: LastAcknowledged; readonly end: bigint } | undefined;
  /** The term in which all of the above were last checked against the store. */
  #termKey: string;
  #takeoverId: string | undefined;
  #pending: Pending | undefined;

  constructor(id: SequenceName, scope: string | undefined, detector: LostWriteDetector, namespace: NamespaceView) {
    this.#key = counterKey(id, scope);
    this.#scope = scope;
    this.#detector = detector;
    this.#namespace = namespace;
    this.#termKey = detector.termKey;
    this.#takeoverId = namespace.takeoverId;
    if (scope === undefined) this.#known = detector.stored;
  }

  /**
   * One try for a block. If it throws, the next try sends the same swap again, and does not ask `plan`.
   * `readFirst` spares a swap that would be lost, where others have probably written since this client last looked.
   * Returns `"conflict"` when it is worth trying again at once, and `undefined` when the plan was to take nothing.
   */
  *take(needed: number, plan: Plan, readFirst: boolean): Steps<Block | "conflict" | undefined> {
    try {
      return yield* this.#take(needed, plan, readFirst);
    } catch (error) {
      throw (error as GraupelError).code === "NOT_INITIALIZED" ? this.#detector.vanished(error as GraupelError) : error;
    }
  }

  *#take(needed: number, plan: Plan, readFirst: boolean): Steps<Block | "conflict" | undefined> {
    if (this.#namespace.startWaitMs > 0) {
      // The wait is for clients to show what the store has lost, this one too. Its end can move.
      yield* this.#namespace.reread();
      yield* this.#detector.checkLastWrite();
      if (!this.#detector.owesHalt) this.#namespace.checkStartWait();
    }
    if (this.#termHasChanged()) yield* this.#enterTerm();
    if (this.#detector.halted || this.#detector.owesHalt) yield* this.#detector.review();
    if (this.#pending === undefined) {
      // A close may have handed values back, so nobody is told that they have run out on the strength of an old record.
      if (readFirst || this.#known === undefined || this.#left() < needed) yield* this.#learn(yield* this.#read());
      if (this.#termHasChanged()) return "conflict";
      const count = plan(this.#left());
      if (count === 0) return undefined;
      const block = { first: this.#first(), count };
      const lastAcknowledged = this.#own === undefined ? this.#detector.lastAcknowledged : undefined;
      const { takeoverId } = this.#namespace;
      this.#pending = { write: this.#prepareBlock(block), block, takeoverId, lastAcknowledged };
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
    const outcome = yield* this.#settle({ ...this.#pending, lastAcknowledged: undefined });
    return outcome === "conflict" ? undefined : outcome;
  }

  /**
   * Gives up a block that nobody will use, if the record still ends with it. The swap is from our own bytes, so it
   * fails if anyone has come since; and once it has landed, no straggling swap of ours can.
   */
  *handBack(tail: Block): Steps<void> {
    const own = this.#own;
    const isLast = this.#knownIsOurs && endOf(tail, this.#detector.series.step) === own?.end;
    if (!isLast || this.#termHasChanged()) return;
    // A record that ends lower than this client's last write would look like a loss.
    this.#detector.lastAcknowledged = undefined;
    const write = this.#prepare({ next: `${tail.first}`, handedBackFrom: `${own.end}` }, false);
    const outcome = yield* write.sendUnlessOutdated();
    this.#own = { ...own, end: tail.first };
    if (outcome?.acknowledged) return;
    if (outcome !== undefined) yield* this.#learn(this.#parse(outcome.found));
    // Our values may lie past the skip, and this is the last chance to say so.
    if (this.#termHasChanged()) yield* this.#enterTerm();
  }

  *#settle({ write, block, takeoverId, lastAcknowledged }: Pending): Steps<Block | "conflict"> {
    const outcome = yield* write.sendUnlessOutdated();
    if (!outcome?.acknowledged) {
      this.#pending = undefined;
      if (outcome !== undefined) yield* this.#learn(this.#parse(outcome.found));
      return "conflict";
    }
    // A new term with no takeover has lost nothing, so dropping the block for it would only leave a gap.
    const sound = (yield* this.#verify(block, lastAcknowledged)) && takeoverId === this.#namespace.takeoverId;
    const stored = outcome.acknowledged;
    this.#pending = undefined;
    this.#known = stored;
    this.#knownIsOurs = sound;
    if (!sound) return "conflict";
    this.#own = {
      write: { ...stored, key: this.#key, takeoverId, reread: () => this.#read() },
      end: BigInt(stored.record.next),
    };
    this.#detector.lastAcknowledged = this.#own.write;
    this.#detector.highestOwn = higher(this.#detector.highestOwn, this.#own.end - this.#detector.series.step);
    return block;
  }

  /**
   * Whether a block that the store has acknowledged may be used. A fence rewrites the sequence's own record, so no swap
   * on that can miss one. It may pass over a scope's, so after each swap on a scope we read the floor; only after,
   * since a swap may land long after it was planned.
   */
  *#verify(block: Block, last: LastAcknowledged | undefined): Steps<boolean> {
    if (last !== undefined) yield* this.#detector.checkLastWrite(last);
    const mustAsk = this.#detector.halted || this.#scope !== undefined;
    return !mustAsk || block.first >= aboveFloor(yield* this.#detector.review());
  }

  /** Takes a record as the latest, unless it shows that the term has changed, or that the sequence must halt. */
  *#learn(found: Stored<CounterRecord> | undefined): Steps<void> {
    const known = this.#known;
    if (found?.bytes === known?.bytes) return;
    this.#knownIsOurs = false;
    const fell = known !== undefined && wentBack(known, found, this.#own?.end);
    const newTerm = found !== undefined && found.record.takeover !== (known?.record ?? found.record).takeover;
    if ((fell || newTerm) && (yield* this.#namespace.failedOverSince(this.#termKey))) return;
    if (!fell) return yield* this.#adopt(found);
    if (yield* this.#provesLoss(found)) return;
    yield* this.#detector.checkLastWrite();
    if (!this.#termHasChanged()) yield* this.#reportLoss(known.record, found);
  }

  /** Whether this client's own last write is lost, and a takeover now says so. */
  *#provesLoss(found: Stored<CounterRecord> | undefined): Steps<boolean> {
    const own = this.#own;
    return (
      own !== undefined &&
      wentBack(own.write, found, own.end) &&
      (yield* this.#namespace.proveLoss(own.write, found?.bytes))
    );
  }

  /** The sequence's own record may also bring a halt or a fence. */
  *#adopt(found: Stored<CounterRecord> | undefined): Steps<void> {
    const record = found?.record as SequenceRecord | undefined;
    if (this.#scope === undefined && (record === undefined || this.#detector.isNews(record)))
      yield* this.#detector.review();
    this.#known = this.#scope === undefined ? (found ?? this.#detector.stored) : found;
  }

  /**
   * In a new term the record may rightly have gone back. After a takeover it must still go on above all that this client
   * knows to be taken. After a lossless failover it must hold what the store acknowledged here, and only that: what was
   * merely read may have been a write that no replica got.
   */
  *#enterTerm(): Steps<void> {
    const { termKey, takeoverId } = this.#namespace;
    this.#pending = undefined;
    this.#knownIsOurs = false;
    const sequence = yield* this.#detector.review();
    const found = yield* this.#read();
    const [known, own] = [this.#known, this.#own];
    if (termKey !== this.#namespace.termKey) return yield* this.#enterTerm();

    if (takeoverId !== this.#takeoverId) {
      // A record that was only read may since have been lowered by a close.
      const takenTo = higher(known && wentBack(known, found) ? BigInt(known.record.next) : 0n, own?.end ?? 0n);
      const resumesAt = resumePoint(found?.record, sequence, this.#namespace.meta);
      if (known !== undefined && takenTo > resumesAt) {
        // What was read may be from after a further failover, which has a halt and a skip of its own.
        if (yield* this.#namespace.failedOverSince(termKey)) return yield* this.#enterTerm();
        yield* this.#reportLoss(known.record, found);
      }
      this.#own = undefined;
    } else if (own !== undefined && wentBack(own.write, found, own.end)) {
      if (yield* this.#provesLoss(found)) return yield* this.#enterTerm();
      yield* this.#reportLoss(own.write.record, found);
    }
    yield* this.#adopt(found);
    [this.#termKey, this.#takeoverId] = [termKey, takeoverId];
  }

  /** Halts the sequence, and throws, unless a fence has made up for the loss of this record. */
  *#reportLoss(lost: CounterRecord, found: Stored<CounterRecord> | undefined): Steps<void> {
    this.#detector.lost(lost);
    yield* this.#detector.review();
    this.#own = undefined;
    // The sequence's own record is there again, or the review would have thrown.
    this.#known = this.#scope === undefined ? this.#detector.stored : found;
  }

  #termHasChanged(): boolean {
    return this.#termKey !== this.#namespace.termKey;
  }

  #first(): bigint {
    return firstFree(this.#known?.record, this.#detector.stored.record, this.#namespace.meta);
  }

  #left(): bigint {
    return countFrom(this.#detector.series, this.#first());
  }

  #prepareBlock(block: Block): Write<CounterRecord> {
    const { takeoverId, meta } = this.#namespace;
    const resumes = takeoverId !== undefined && !hasResumed(this.#known?.record, meta);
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
    const namespace = this.#namespace;
    const { skipped } = countersOf(namespace.meta);
    const writer = namespace.writer((meta) => {
      if (takesValues) namespace.checkStartWait();
      return countersOf(meta).skipped === skipped;
    });
    return new Write(
      this.#key,
      this.#known,
      { ...(this.#known?.record ?? { scope: this.#scope }), ...changes },
      writer,
    );
  }

  *#read(): Steps<Stored<CounterRecord> | undefined> {
    return this.#parse(yield* get(this.#key));
  }

  #parse(bytes: string | undefined): Stored<CounterRecord> | undefined {
    if (bytes === undefined) return undefined;
    return (this.#scope === undefined ? parseSequence : parseScope)(this.#key, bytes);
  }
}
