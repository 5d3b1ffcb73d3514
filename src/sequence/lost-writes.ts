// A store that lost one counter's writes may have lost any other's, so a sequence halts as a whole. It goes on once a
// fence covers every value that this client knows to be taken.
import { GraupelError } from "../core/errors.ts";
import { readMeta } from "../namespace/meta.ts";
import type { NamespaceView } from "../namespace/view.ts";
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
import { isFromEarlierTerm } from "./skip.ts";

/** A write of this client's that the store acknowledged. */
export interface LastAcknowledged {
  readonly stored: Stored<CounterRecord>;
  readonly termKey: string;
  readonly reread: () => Steps<Stored<CounterRecord> | undefined>;
}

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
  #alarmed = false;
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
    return this.#lostUpTo !== undefined;
  }

  /** Whether `afterFailover` asks for a halt that has yet to begin. */
  get owesHalt(): boolean {
    return this.#asksForHalt(this.#stored.record);
  }

  /** Whether a reading of the sequence's record differs from the last in more than its counter. */
  isNews(record: SequenceRecord): boolean {
    return FIXED_FIELDS.some((field) => record[field] !== this.#stored.record[field]);
  }

  /** Notes that the store has lost this record. `review` then tells whether a fence has made up for it. */
  lost(record: CounterRecord): void {
    this.#halt(highestTaken(record, this.series));
  }

  /** Reads the sequence's record, and returns it if values may be taken. @throws `STORE_FORGOT`, `SETTINGS_MISMATCH` */
  *review(): Steps<SequenceRecord> {
    // Taken before the read, since reviews overlap and an earlier one may answer later.
    const [known, knownIn, readIn] = [this.#stored, this.termKey, this.#namespace.termKey];
    const found = yield* readSequence(this.#id);
    const fell = wentBack(known, found);
    // A failover may take its counter back, which is that counter's concern, but not its settings or a fence.
    const excused = fell && found !== undefined && (yield* this.#namespace.failedOverSince(knownIn));
    if (fell && !excused) this.lost(known.record);
    if (excused && aboveFloor(found.record) < aboveFloor(known.record)) this.#halt(aboveFloor(known.record) - 1n);
    // The record may have been fenced under a later takeover than this client knows.
    if (found !== undefined && this.#asksForHalt(found.record) && !(yield* this.#namespace.failedOverSince(readIn))) {
      this.#halt(higher(higher(BigInt(found.record.next), BigInt(known.record.next)), aboveFloor(found.record)));
    }
    if (found?.record.halted) this.#halt(BigInt(found.record.halted));
    const highest = this.#lostUpTo ?? -1n;
    if (found !== undefined && isFencedAbove(found.record, highest)) return this.#resume(found, fell, readIn);

    const error = haltedError(this.#id, highest);
    this.#alarm(error.message, highest);
    yield* this.#markHalted(found, highest);
    throw error;
  }

  #asksForHalt(record: SequenceRecord): boolean {
    const { takeoverId } = this.#namespace;
    return record.afterFailover === "halt" && record.halted === null && isFromEarlierTerm(record, record, takeoverId);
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
    this.#alarmed = false;
    this.#marked = false;
    return found.record;
  }

  #alarm(message: string, highest: bigint): void {
    if (this.#alarmed) return;
    this.#alarmed = true;
    this.#emit({ type: "store-forgot", level: "alarm", message, sequence: this.#id.name, highest: `${highest}` });
  }

  /** Tells the clients that cannot know, such as those yet to start. */
  *#markHalted(known: Stored<SequenceRecord> | undefined, highest: bigint): Steps<void> {
    if (known?.record.halted === `${highest}` && this.#marked) return;
    // A store with no namespace turns new clients away already, and a record in it would bar `graupel init`.
    if (known === undefined && (yield* readMeta(this.#id.namespace)) === undefined) return;
    const mark = ({ record } = this.#stored) =>
      isFencedAbove(record, highest) || BigInt(record.halted ?? -1) >= highest
        ? record
        : { ...record, halted: `${highest}` };
    yield* update({ key: counterKey(this.#id), known, parse: parseSequence }, mark, this.#namespace.writer());
    this.#marked = true;
  }
}

function isFencedAbove(record: SequenceRecord, highest: bigint): boolean {
  return record.halted === null && aboveFloor(record) > highest;
}
