// When a sequence must stop. A takeover halts it with its whole namespace, until `graupel resume`. A client that knows
// of values which nothing has made up for halts that sequence alone, until a fence covers them.
import { GraupelError } from "../core/errors.ts";
import { haltedMessage } from "../namespace/counters.ts";
import type { NamespaceView } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import type { SequenceEvent } from "./api.ts";
import type { SequenceName } from "./keys.ts";
import { type CounterReading, KnownCounter, lacksOwnWrite, type OwnWrite } from "./known-counter.ts";
import {
  aboveFloor,
  type CounterRecord,
  highestTaken,
  parseSequence,
  type SequenceRecord,
  seriesOf,
  wentBack,
} from "./records.ts";
import { checkAgreement, higher, type Series } from "./series.ts";
import { awaitsResume, owesSkip, resumePoint } from "./skip.ts";

type StoredSequence = Stored<SequenceRecord>;

/** Others who write the counter meanwhile make the swap that confirms a loss fail. */
const MAX_PROOF_TRIES = 8;
const LOOK_LASTS_MS = 500;

export function haltedError({ namespace, name }: SequenceName, highest: bigint | string): GraupelError {
  return new GraupelError(
    "STORE_FORGOT",
    `The store lost writes of sequence "${name}", or may have in a failover. It had reached at least ${highest}, so values could repeat. Find a number N that no client can have passed, then run "graupel fence --namespace ${namespace} --sequence ${name} --above N".`,
  );
}

/** Holds each reading of a sequence's records against what this client knew, and says whether values may be taken. */
export class LostWriteDetector {
  readonly series: Series;
  /** The sequence's own counter, whose record also holds its settings, its floor and its halt. */
  readonly counter: KnownCounter;
  /** The latest write to any counter. A store that went back past an earlier write has lost this one too. */
  lastWrite: OwnWrite | undefined;
  /** The highest value of any counter that this client has taken. */
  highestOwn: bigint = 0n;
  /** Called when the values in memory may be another's too, or lie under a new floor. */
  onInvalidated: () => void = () => {};
  readonly #id: SequenceName;
  readonly #namespace: NamespaceView;
  readonly #emit: (event: SequenceEvent) => void;
  /** The highest value of the writes that were lost, until a fence is seen to cover it. */
  #lostUpTo: bigint | undefined;
  /** Set while the namespace is halted, or is gone. */
  #waiting = false;
  /** What was last said, during this halt. */
  #alarmed: "sequence" | "namespace" | "vanished" | undefined;
  /** Whether the store has acknowledged a record that says so, during this halt. */
  #marked = false;
  #lastLook: { readonly counter: KnownCounter; readonly atMs: number } | undefined;

  constructor(
    id: SequenceName,
    stored: StoredSequence,
    namespace: NamespaceView,
    emit: (event: SequenceEvent) => void,
  ) {
    this.series = seriesOf(stored.record);
    this.counter = new KnownCounter(id, undefined, namespace, stored);
    this.#id = id;
    this.#namespace = namespace;
    this.#emit = emit;
  }

  /** The sequence's own, as it was last seen. */
  get record(): SequenceRecord {
    return (this.counter.latest.stored as StoredSequence).record;
  }

  /** While this holds, no value may be taken or handed out. */
  get halted(): boolean {
    return this.#lostUpTo !== undefined || this.#waiting;
  }

  /** Whether a takeover asks for a halt, which may have yet to begin. */
  get owesHalt(): boolean {
    const { record } = this;
    return awaitsResume(record, this.#namespace.meta) || this.#asksForFence(record);
  }

  /** Takes over if the store has lost a write of this client's, and no takeover has come since. */
  *checkLastWrite(last: OwnWrite | undefined = this.lastWrite): Steps<void> {
    const namespace = this.#namespace;
    if (last === undefined || last.takeoverId !== namespace.takeoverId) return;
    const isLost = ({ stored }: CounterReading) => wentBack(last, stored, BigInt(last.record.next));
    let reading = yield* last.counter.read();
    if (!isLost(reading)) return;
    yield* namespace.failedOverSince(namespace.termKey);
    for (let tries = 0; tries < MAX_PROOF_TRIES && isLost(reading); tries++) {
      if (yield* namespace.proveLoss(last, reading.stored?.bytes)) return;
      reading = yield* last.counter.read();
    }
    // Others may have written past ours since, which hides the loss and does not mend it.
    this.#lost(last.record);
  }

  /** The wait is for clients to show what the store has lost, this one too, and its end can move. One counter looks for all. */
  *lookDuringStartWait(counter: KnownCounter): Steps<void> {
    const [last, { nowMs }] = [this.#lastLook, this.#namespace.storeClock];
    if (last !== undefined && last.counter !== counter && Math.abs(nowMs - last.atMs) < LOOK_LASTS_MS) return;
    this.#lastLook = { counter, atMs: nowMs };
    yield* this.#namespace.reread();
    yield* this.checkLastWrite();
  }

  /** The error for a store that has lost the whole namespace. */
  vanished({ message }: GraupelError): GraupelError {
    return this.#wait("vanished", message);
  }

  /**
   * Brings what is known of a counter up to a reading, by default a new one, unless the term changes meanwhile.
   * @throws what `review` throws.
   */
  *learn(counter: KnownCounter, given?: CounterReading): Steps<void> {
    if (counter === this.counter) return void (yield* this.review(given));
    if (counter.isStale) yield* this.review();
    const reading = given ?? (yield* counter.read());
    if (!(yield* this.#check(reading, reading.stored?.record, this.record))) return;
    if (this.halted) yield* this.review();
    counter.adopt(reading);
  }

  /** Reads the sequence's record, and returns it if values may be taken. @throws `STORE_FORGOT`, `SETTINGS_MISMATCH` */
  *review(given?: CounterReading): Steps<SequenceRecord> {
    const namespace = this.#namespace;
    if (this.#waiting || this.owesHalt) yield* namespace.refresh();
    const reading = given ?? (yield* this.counter.read());
    const [known, found] = [reading.before.stored as StoredSequence, reading.stored as StoredSequence | undefined];
    const { record } = found ?? known;
    if (!(yield* this.#check(reading, record, record))) return yield* this.review();
    if (found === undefined) {
      yield* this.#change(undefined, (record) => this.#marking(record, this.#lostUpTo));
      return yield* this.review();
    }
    // A failover may take its counter back, but not a fence.
    if (wentBack(known, found) && aboveFloor(record) < aboveFloor(known.record))
      this.#halt(aboveFloor(known.record) - 1n);
    // The record may have been fenced under a later takeover than this client knows.
    if (this.#asksForFence(record) && !(yield* namespace.failedOverSince(reading.termKey))) {
      this.#halt(higher(higher(BigInt(record.next), BigInt(known.record.next)), aboveFloor(record)));
    }
    if (record.halted) this.#halt(BigInt(record.halted));

    const highest = this.#lostUpTo ?? -1n;
    if (!isFencedAbove(record, highest)) {
      const error = haltedError(this.#id, highest);
      this.#alarm("sequence", error.message, highest);
      yield* this.#markHalted(found, highest);
      throw error;
    }
    if (awaitsResume(record, namespace.meta)) throw this.#wait("namespace", haltedMessage(namespace));
    this.#resume(record);
    this.counter.adopt(reading);
    return record;
  }

  /**
   * Takes over or halts if a reading shows a loss that nothing has made up for. Returns `false` if the term has changed
   * since it was asked for, so that it shows nothing. `counter` is the record from which the counter would go on.
   *
   * In a new term a record may rightly have gone back. After a takeover it must still go on above all that this client
   * knows to be taken. After a lossless failover it must hold what the store acknowledged here, and only that: what was
   * merely read may have been a write that no replica got.
   */
  *#check(reading: CounterReading, counter: CounterRecord | undefined, sequence: SequenceRecord): Steps<boolean> {
    const [namespace, { before, stored: found, termKey }] = [this.#namespace, reading];
    const { stored: known, own } = before;
    const isCurrent = () => termKey === namespace.termKey;
    const afterTakeover = reading.takeoverId !== before.takeoverId;
    // Until the namespace is resumed, nobody knows how far its counters will skip.
    if (known === undefined || (afterTakeover && awaitsResume(sequence, namespace.meta))) return isCurrent();
    const fell = wentBack(known, found, own?.end);
    // What was read may be from after a failover of which this client has yet to hear.
    if (fell || found?.record.takeover !== known.record.takeover) yield* namespace.failedOverSince(termKey);
    if (!isCurrent()) return false;

    if (afterTakeover) {
      // A record that was only read may since have been lowered by a close.
      const takenTo = higher(wentBack(known, found) ? BigInt(known.record.next) : 0n, own?.end ?? 0n);
      if (takenTo > resumePoint(counter, sequence, namespace.meta)) this.#lost(known.record);
    } else if (fell) {
      const ownIsLost = own !== undefined && lacksOwnWrite(before, found);
      if (ownIsLost) yield* namespace.proveLoss(own.write, found?.bytes);
      yield* this.checkLastWrite();
      if (!isCurrent()) return false;
      if (termKey === before.termKey) this.#lost(known.record);
      else if (ownIsLost) this.#lost(own.write.record);
    }
    return true;
  }

  /** Notes that the store has lost this record. `review` then tells whether a fence has made up for it. */
  #lost(record: CounterRecord): void {
    this.#halt(highestTaken(record, this.series));
  }

  #asksForFence(record: SequenceRecord): boolean {
    return record.afterFailover === "halt" && record.halted === null && owesSkip(record, record, this.#namespace.meta);
  }

  #wait(reason: "namespace" | "vanished", cause: string): GraupelError {
    if (!this.halted) this.onInvalidated();
    this.#waiting = true;
    const highest = higher(this.highestOwn, highestTaken(this.record, this.series));
    const message = highest > 0n ? `${cause} Sequence "${this.#id.name}" had reached at least ${highest}.` : cause;
    this.#alarm(reason, message, highest);
    return new GraupelError("STORE_FORGOT", message);
  }

  #halt(highest: bigint): void {
    if (this.#lostUpTo === undefined) this.onInvalidated();
    this.#lostUpTo = higher(this.#lostUpTo ?? 0n, highest);
  }

  #resume(record: SequenceRecord): void {
    checkAgreement(this.#id.name, seriesOf(record), this.series);
    if (aboveFloor(record) > aboveFloor(this.record)) this.onInvalidated();
    this.#lostUpTo = undefined;
    this.#waiting = false;
    this.#alarmed = undefined;
    this.#marked = false;
  }

  #alarm(reason: "sequence" | "namespace" | "vanished", message: string, highest: bigint): void {
    if (this.#alarmed === reason) return;
    this.#alarmed = reason;
    this.#emit({ type: "store-forgot", level: "alarm", message, sequence: this.#id.name, highest: `${highest}` });
  }

  /** Tells the clients that cannot know, such as those yet to start. */
  *#markHalted(known: StoredSequence, highest: bigint): Steps<void> {
    if (known.record.halted === `${highest}` && this.#marked) return;
    yield* this.#change(known, (record) => this.#marking(record, highest));
    this.#marked = true;
  }

  #marking(record: SequenceRecord, highest: bigint | undefined): SequenceRecord {
    if (highest === undefined || isFencedAbove(record, highest) || BigInt(record.halted ?? -1) >= highest)
      return record;
    return { ...record, halted: `${highest}` };
  }

  /** A record that the store has lost is written again as this client remembers it. */
  #change(known: StoredSequence | undefined, change: (record: SequenceRecord) => SequenceRecord): Steps<unknown> {
    const target = { key: this.counter.key, known, parse: parseSequence };
    return update<SequenceRecord>(target, (stored) => change(stored?.record ?? this.record), this.#namespace.writer());
  }
}

function isFencedAbove(record: SequenceRecord, highest: bigint): boolean {
  return record.halted === null && aboveFloor(record) > highest;
}
