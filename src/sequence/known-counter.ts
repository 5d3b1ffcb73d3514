// What one client knows of one counter's record. Its allocator and the sequence's lost-write detector share this.
import type { Acknowledged, NamespaceView } from "../namespace/view.ts";
import { isOlder, type Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import { type CounterRecord, parseScope, parseSequence, wentBack } from "./records.ts";

/** A write of this client's that the store acknowledged. */
export interface OwnWrite extends Acknowledged<CounterRecord> {
  readonly counter: KnownCounter;
}

/** A record, or none, and the namespace's term at the time. */
interface Sighting {
  readonly stored: Stored<CounterRecord> | undefined;
  readonly termKey: string;
  readonly takeoverId: string | undefined;
}

export interface Knowledge extends Sighting {
  /** The last write that gave this client a block, and where that block ends. A close lowers `end`. */
  readonly own?: { readonly write: OwnWrite; end: bigint } | undefined;
}

/** What the store showed. Readings overlap, so each is held against what was known when it was asked for. */
export interface CounterReading extends Sighting {
  readonly before: Knowledge;
}

export class KnownCounter {
  readonly key: string;
  readonly scope: string | undefined;
  /** The latest record seen, which spares a read before each swap. */
  latest: Knowledge;
  readonly #namespace: NamespaceView;

  constructor(id: SequenceName, scope: string | undefined, namespace: NamespaceView, stored?: Stored<CounterRecord>) {
    this.key = counterKey(id, scope);
    this.scope = scope;
    this.#namespace = namespace;
    this.latest = { stored, termKey: namespace.termKey, takeoverId: namespace.takeoverId };
  }

  /** Whether the record has yet to be checked in the namespace's present term. */
  get isStale(): boolean {
    return this.latest.termKey !== this.#namespace.termKey;
  }

  *read(): Steps<CounterReading> {
    const [before, { termKey, takeoverId }] = [this.latest, this.#namespace];
    return { before, termKey, takeoverId, stored: this.parse(yield* get(this.key)) };
  }

  parse(bytes: string | undefined): Stored<CounterRecord> | undefined {
    if (bytes === undefined) return undefined;
    return (this.scope === undefined ? parseSequence : parseScope)(this.key, bytes);
  }

  /** Takes a reading that has been checked as the latest, unless a later one has come meanwhile. */
  adopt({ before, ...sighting }: CounterReading): void {
    const { stored, termKey, own } = this.latest;
    if (this.latest === before) {
      const isKept = sighting.takeoverId === before.takeoverId && !lacksOwnWrite(before, sighting.stored);
      this.latest = { ...sighting, own: isKept ? own : undefined };
    } else if (termKey === sighting.termKey && stored !== undefined && !isOlder(sighting.stored, stored)) {
      this.latest = { ...sighting, own };
    }
  }

  /** Notes a write over `before` that the store has acknowledged, and what it has `given` if its block is used. */
  wrote({ termKey, takeoverId }: Knowledge, written: Stored<CounterRecord>, given: Knowledge["own"]): void {
    const { stored } = this.latest;
    const own = given ?? this.latest.own;
    if (takeoverId !== this.latest.takeoverId) return;
    this.latest = { stored: stored && isOlder(written, stored) ? stored : written, termKey, takeoverId, own };
  }
}

export function lacksOwnWrite({ own }: Knowledge, found: Stored<CounterRecord> | undefined): boolean {
  return own !== undefined && wentBack(own.write, found, own.end);
}
