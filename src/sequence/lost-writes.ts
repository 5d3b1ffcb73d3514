// When a sequence must stop. A takeover halts it with its whole namespace, until `graupel resume`. A client that knows
// of values which nothing has made up for halts that sequence alone, until a fence covers them.
import { GraupelError } from "../core/errors.ts";
import { haltedMessage } from "../namespace/counters.ts";
import type { Acknowledged, NamespaceView } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import type { SequenceEvent } from "./api.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import {
  aboveFloor,
  type CounterRecord,
  highestTaken,
  parseSequence,
  readSequence,
  type SequenceRecord,
  seriesOf,
  wentBack,
} from "./records.ts";
import { checkAgreement, higher, type Series } from "./series.ts";
import { awaitsResume, owesSkip } from "./skip.ts";

/** A write of this client's that the store acknowledged. */
export interface LastAcknowledged extends Acknowledged<CounterRecord> {
  readonly reread: () => Steps<Stored<CounterRecord> | undefined>;
}

/** Others who write the counter meanwhile make the swap that confirms a loss fail. */
const MAX_PROOF_TRIES = 8;
const FIXED_FIELDS = [
  "mode",
  "start",
  "max",
  "step",
  "offset",
  "floor",
  "halted",
  "afterFailover",
  "fencedUnder",
  "fencedAfter",
] as const;

export function haltedError({ namespace, name }: SequenceName, highest: bigint | string): GraupelError {
  return new GraupelError(
    "STORE_FORGOT",
    `The store lost writes of sequence "${name}", or may have in a failover. It had reached at least ${highest}, so values could repeat. Find a number N that no client can have passed, then run "graupel fence --namespace ${namespace} --sequence ${name} --above N".`,
  );
}

/** One client's view of a sequence's own record, and of whether the store can be trusted. */
export class LostWriteDetector {
  readonly series: Series;
  /** The latest write to any counter. A store that went back past an earlier write has lost this one too. */
  lastAcknowledged: LastAcknowledged | undefined;
  /** The highest value of any counter that this client has taken. */
  highestOwn: bigint = 0n;
  /** Called when the values in memory may be another's too, or lie under a new floor. */
  onInvalidated: () => void = () => {};
  /** The term in which `stored` was read. */
  termKey: string;
  readonly #id: SequenceName;
  readonly #namespace: NamespaceView;
  readonly #emit: (event: SequenceEvent) => void;
  #stored: Stored<SequenceRecord>;
  /** The highest value of the writes that were lost, until a fence is seen to cover it. */
  #lostUpTo: bigint | undefined;
  /** Set while the namespace is halted, or is gone. */
  #waiting = false;
  /** What was last said, during this halt. */
  #alarmed: "sequence" | "namespace" | "vanished" | undefined;
  /** Whether the store has acknowledged a record that says so, during this halt. */
  #marked = false;

  constructor(
    id: SequenceName,
    stored: Stored<SequenceRecord>,
    namespace: NamespaceView,
    emit: (event: SequenceEvent) => void,
  ) {
    this.series = seriesOf(stored.record);
    this.#id = id;
    this.#stored = stored;
    this.#namespace = namespace;
    this.termKey = namespace.termKey;
    this.#emit = emit;
  }

  get stored(): Stored<SequenceRecord> {
    return this.#stored;
  }

  /** While this holds, no value may be taken or handed out. */
  get halted(): boolean {
    return this.#lostUpTo !== undefined || this.#waiting;
  }

  /** Whether a takeover asks for a halt, which may have yet to begin. */
  get owesHalt(): boolean {
    const { record } = this.#stored;
    return awaitsResume(record, this.#namespace.meta) || this.#asksForFence(record);
  }

  /** Whether a reading of the sequence's record differs from the last in more than its counter. */
  isNews(record: SequenceRecord): boolean {
    return FIXED_FIELDS.some((field) => JSON.stringify(record[field]) !== JSON.stringify(this.#stored.record[field]));
  }

  /** Notes that the store has lost this record. `review` then tells whether a fence has made up for it. */
  lost(record: CounterRecord): void {
    this.#halt(highestTaken(record, this.series));
  }

  /** Takes over if the store has lost a write of this client's, and no takeover has come since. */
  *checkLastWrite(last: LastAcknowledged | undefined = this.lastAcknowledged): Steps<void> {
    const namespace = this.#namespace;
    if (last === undefined || last.takeoverId !== namespace.takeoverId) return;
    const isLost = (found: Stored<CounterRecord> | undefined) => wentBack(last, found, BigInt(last.record.next));
    let found = yield* last.reread();
    if (!isLost(found)) return;
    yield* namespace.failedOverSince(namespace.termKey);
    for (let tries = 0; tries < MAX_PROOF_TRIES && isLost(found); tries++) {
      if (yield* namespace.proveLoss(last, found?.bytes)) return;
      found = yield* last.reread();
    }
    // Others may have written past ours since, which hides the loss and does not mend it.
    this.lost(last.record);
  }

  /** The error for a store that has lost the whole namespace. */
  vanished({ message }: GraupelError): GraupelError {
    return this.#wait("vanished", message);
  }

  /** Reads the sequence's record, and returns it if values may be taken. @throws `STORE_FORGOT`, `SETTINGS_MISMATCH` */
  *review(): Steps<SequenceRecord> {
    const namespace = this.#namespace;
    if (this.#waiting || this.owesHalt) yield* namespace.refresh();
    // Taken before the read, since reviews overlap and an earlier one may answer later.
    const [known, knownIn, readIn] = [this.#stored, this.termKey, namespace.termKey];
    const read = yield* readSequence(this.#id);
    const fell = wentBack(known, read);
    if (fell) yield* this.checkLastWrite();
    // A failover may take its counter back, which is that counter's concern, but not a fence.
    const excused = fell && (yield* namespace.failedOverSince(knownIn));
    if (fell && !excused) this.lost(known.record);
    const found = read ?? (yield* this.#change(undefined, (record) => this.#marking(record, this.#lostUpTo)));
    if (excused && aboveFloor(found.record) < aboveFloor(known.record)) this.#halt(aboveFloor(known.record) - 1n);
    // The record may have been fenced under a later takeover than this client knows.
    if (this.#asksForFence(found.record) && !(yield* namespace.failedOverSince(readIn))) {
      this.#halt(higher(higher(BigInt(found.record.next), BigInt(known.record.next)), aboveFloor(found.record)));
    }
    if (found.record.halted) this.#halt(BigInt(found.record.halted));

    const highest = this.#lostUpTo ?? -1n;
    if (!isFencedAbove(found.record, highest)) {
      const error = haltedError(this.#id, highest);
      this.#alarm("sequence", error.message, highest);
      yield* this.#markHalted(found, highest);
      throw error;
    }
    if (awaitsResume(found.record, namespace.meta)) throw this.#wait("namespace", haltedMessage(namespace));
    return this.#resume(found, fell, readIn);
  }

  #asksForFence(record: SequenceRecord): boolean {
    return record.afterFailover === "halt" && record.halted === null && owesSkip(record, record, this.#namespace.meta);
  }

  #wait(reason: "namespace" | "vanished", cause: string): GraupelError {
    if (!this.halted) this.onInvalidated();
    this.#waiting = true;
    const highest = higher(this.highestOwn, highestTaken(this.#stored.record, this.series));
    const message = highest > 0n ? `${cause} Sequence "${this.#id.name}" had reached at least ${highest}.` : cause;
    this.#alarm(reason, message, highest);
    return new GraupelError("STORE_FORGOT", message);
  }

  #halt(highest: bigint): void {
    if (this.#lostUpTo === undefined) this.onInvalidated();
    this.#lostUpTo = higher(this.#lostUpTo ?? 0n, highest);
  }

  #resume(found: Stored<SequenceRecord>, fell: boolean, termKey: string): SequenceRecord {
    checkAgreement(this.#id.name, seriesOf(found.record), this.series);
    if (aboveFloor(found.record) > aboveFloor(this.#stored.record)) this.onInvalidated();
    const isLatest = found.record.rev > this.#stored.record.rev || found.bytes === this.#stored.bytes;
    if (fell || isLatest) [this.#stored, this.termKey] = [found, termKey];
    this.#lostUpTo = undefined;
    this.#waiting = false;
    this.#alarmed = undefined;
    this.#marked = false;
    return found.record;
  }

  #alarm(reason: "sequence" | "namespace" | "vanished", message: string, highest: bigint): void {
    if (this.#alarmed === reason) return;
    this.#alarmed = reason;
    this.#emit({ type: "store-forgot", level: "alarm", message, sequence: this.#id.name, highest: `${highest}` });
  }

  /** Tells the clients that cannot know, such as those yet to start. */
  *#markHalted(known: Stored<SequenceRecord>, highest: bigint): Steps<void> {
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
  #change(
    known: Stored<SequenceRecord> | undefined,
    change: (record: SequenceRecord) => SequenceRecord,
  ): Steps<Stored<SequenceRecord>> {
    const target = { key: counterKey(this.#id), known, parse: parseSequence };
    return update<SequenceRecord>(target, ({ record } = this.#stored) => change(record), this.#namespace.writer());
  }
}

function isFencedAbove(record: SequenceRecord, highest: bigint): boolean {
  return record.halted === null && aboveFloor(record) > highest;
}
