// A store that lost one counter's writes may have lost any other's, so a sequence halts as a whole. It goes on once a
// fence covers every value that this client knows to be taken.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { readMeta } from "../namespace/meta.ts";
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

/** A write of this client's that the store acknowledged. */
export interface LastAcknowledged {
  readonly stored: Stored<CounterRecord>;
  readonly reread: () => Steps<Stored<CounterRecord> | undefined>;
}

const FIXED_FIELDS = ["mode", "start", "max", "step", "offset", "floor", "halted"] as const;

export function haltedError({ namespace, name }: SequenceName, highest: bigint | string): GraupelError {
  return new GraupelError(
    "STORE_FORGOT",
    `The store lost writes of sequence "${name}", which had reached at least ${highest}, so values could repeat. Find a number N that no client can have passed, then run "graupel fence --namespace ${namespace} --sequence ${name} --above N".`,
  );
}

/** One client's view of a sequence's own record, and of whether the store can be trusted. */
export class LostWriteDetector {
  readonly series: Series;
  /** The latest write to any counter. A store that went back past an earlier write has lost this one too. */
  lastAcknowledged: LastAcknowledged | undefined;
  /** Called when the values in memory may be another's too, or lie under a new floor. */
  onInvalidated: () => void = () => {};
  readonly #id: SequenceName;
  readonly #runtime: Runtime;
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
    runtime: Runtime,
    emit: (event: SequenceEvent) => void,
  ) {
    this.series = seriesOf(stored.record);
    this.#id = id;
    this.#stored = stored;
    this.#runtime = runtime;
    this.#emit = emit;
  }

  get stored(): Stored<SequenceRecord> {
    return this.#stored;
  }

  /** While this holds, no value may be taken or handed out. */
  get halted(): boolean {
    return this.#lostUpTo !== undefined;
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
    const known = this.#stored;
    const found = yield* readSequence(this.#id);
    const fell = wentBack(known, found);
    if (fell) this.lost(known.record);
    if (found?.record.halted) this.#halt(BigInt(found.record.halted));
    const highest = this.#lostUpTo ?? -1n;
    if (found !== undefined && isFencedAbove(found.record, highest)) return this.#resume(found, fell);

    const error = haltedError(this.#id, highest);
    this.#alarm(error.message, highest);
    yield* this.#markHalted(found, highest);
    throw error;
  }

  #halt(highest: bigint): void {
    if (this.#lostUpTo === undefined) this.onInvalidated();
    this.#lostUpTo = higher(this.#lostUpTo ?? 0n, highest);
  }

  #resume(found: Stored<SequenceRecord>, fell: boolean): SequenceRecord {
    checkAgreement(this.#id.name, seriesOf(found.record), this.series);
    if (aboveFloor(found.record) > aboveFloor(this.#stored.record)) this.onInvalidated();
    if (fell || found.record.rev > this.#stored.record.rev) this.#stored = found;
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
    yield* update({ key: counterKey(this.#id), known, parse: parseSequence }, mark, this.#runtime);
    this.#marked = true;
  }
}

function isFencedAbove(record: SequenceRecord, highest: bigint): boolean {
  return record.halted === null && aboveFloor(record) > highest;
}
