import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import type { Shape } from "../layout/shape.ts";
import type { Stored } from "../records/record.ts";
import { type Conditions, roots, type Steps, swap } from "../records/steps.ts";
import { update } from "../records/update.ts";
import { Write, type Writer } from "../records/write.ts";
import type { StoreEntry, Term } from "../stores/contract.ts";
import { barError, showStartWait } from "./bar.ts";
import { countersOf } from "./counters.ts";
import { conditionsOf, type Meta, marginOf, metaKey, parseMeta, readMeta, spareOf } from "./meta.ts";
import { copied, vanished } from "./missing.ts";
import { type Namespace, type NamespaceRequest, openNamespace } from "./namespace.ts";
import { fitStartWait } from "./start-wait.ts";
import { DEFAULT_MAX_SKEW_MS, StoreClock, showClocks } from "./store-clock.ts";
import { differ, planTerm, restoreKnown, type TakeoverEvent, takeoverBetween } from "./takeover.ts";

export interface ViewOptions {
  readonly runtime: Runtime;
  readonly emit?: ((event: TakeoverEvent) => void) | undefined;
  /** How far this host's clock may be from the server's when it dates a takeover. */
  readonly maxSkewMs?: number | undefined;
  /** For the command that lowers `replicas`, which must work when they are gone. */
  readonly maxReplicas?: number | undefined;
  /** For a fence, which declares that a copy of a store replaces the original. */
  readonly acceptsCopy?: boolean | undefined;
}

/** A write of this client's that the store acknowledged. */
export interface Acknowledged<Body = unknown> extends Stored<Body> {
  readonly key: string;
  /** The latest takeover at that time. */
  readonly takeoverId: string | undefined;
}

const MAX_CONFLICTS = 32;

/**
 * What a client that writes in a namespace knows of it. Every write goes through its `writer()`, and so counts only if
 * the term and the `meta` record are still the ones known here.
 */
export class NamespaceView {
  readonly name: string;
  readonly shape: Shape;
  readonly storeClock: StoreClock;
  /** What the server said when it was last asked. */
  server: Term | undefined;
  readonly #options: ViewOptions;
  #meta: Stored<Meta>;
  #confirmedNumber = 0;
  /** A client may read a restored record, with a smaller margin, before it proves the loss. */
  #largestMarginMs = 0;
  /** Set from when a loss is proved until the store holds a later takeover than this. */
  #proof: { readonly takeoverId: string | undefined } | undefined;

  /** Opens a namespace to write in it, with any takeover that is due done first. */
  static *open(request: NamespaceRequest, options: ViewOptions): Steps<NamespaceView> {
    const view = new NamespaceView(request.namespace, yield* openNamespace(request, options.runtime), options);
    yield* view.checkTerm();
    if (view.meta.spare === undefined)
      yield* view.update((meta) => (meta.spare === undefined ? { ...meta, spare: spareOf(meta) } : meta));
    return view;
  }

  constructor(name: string, { meta, shape }: Namespace, options: ViewOptions) {
    this.name = name;
    this.shape = shape;
    this.storeClock = new StoreClock(options.runtime);
    this.#meta = meta;
    this.#options = options;
  }

  /** As it was last read. */
  get meta(): Meta {
    return this.#meta.record;
  }

  /** Changes with each loss of writes that anyone has seen. */
  get takeoverId(): string | undefined {
    return this.meta.term?.takeover?.id;
  }

  /** Changes with the server's term, whether or not anything was lost, and with each skip. */
  get termKey(): string {
    return `${this.meta.term?.id} ${this.takeoverId} ${countersOf(this.meta).skipped}`;
  }

  /** How long the store will still grant nothing new, since it is new or has started again. */
  get startWaitMs(): number {
    const { startWait } = this.meta;
    return startWait === undefined ? 0 : Math.max(startWait.untilMs - this.storeClock.nowMs, 0);
  }

  /** @throws `STORE_UNAVAILABLE` while `startWaitMs` lasts. */
  checkStartWait(): void {
    const { startWaitMs } = this;
    if (startWaitMs === 0) return;
    throw barError("STORE_UNAVAILABLE", showStartWait(this.name, showDuration(startWaitMs)), startWaitMs);
  }

  /**
   * For writes that are planned now. They are outdated by another takeover, and once `allows` refuses the `meta` that
   * their next swap would name. It may also throw, to put that swap off.
   */
  writer(allows: (meta: Meta) => boolean = () => true): Writer {
    const { takeoverId } = this;
    let named = this.meta;
    return {
      nonce: this.#options.runtime.nonce,
      prepare: () => this.#recordProof(),
      isOutdated: () => this.takeoverId !== takeoverId || !allows(this.meta),
      conditions: () => {
        named = this.meta;
        return this.#conditions(named, this.#entry());
      },
      onAcknowledged: () => this.#confirm(named),
      recheck: (used) => this.#recheck(used),
    };
  }

  /** Reads the record again. @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH` */
  *refresh(): Steps<Meta> {
    const found = yield* this.#read();
    const { record } = found;
    const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
    if (same(record.term, this.meta.term) && same(restoreKnown(record, this.meta), record)) this.#meta = found;
    else yield* this.#enterTerm(found);
    return this.meta;
  }

  /** Asks the server for its term and its time, and takes over if the term is not the namespace's. */
  *checkTerm(): Steps<void> {
    yield* this.#enterTerm(this.#meta);
  }

  /** Both of those. */
  *reread(): Steps<void> {
    yield* this.#enterTerm(yield* this.#read());
  }

  /** Whether a new term may explain a record that went back. `termKey` is as it was before. @throws `NOT_INITIALIZED` */
  *failedOverSince(termKey: string): Steps<boolean> {
    if (this.termKey === termKey) yield* this.reread();
    // The old primary may have come back between those two questions, and brought the record of a takeover with it.
    if (this.termKey === termKey) yield* this.refresh();
    return this.termKey !== termKey;
  }

  /**
   * Takes over, since the store shows `found` where it cannot if it kept `write`. A read alone may be stale, so a swap
   * that changes nothing must confirm it. Returns whether the store now holds a takeover from after that write.
   */
  *proveLoss(write: Acknowledged, found: string | undefined): Steps<boolean> {
    // A longer start wait needs no proof. With that as our first write, a disk that stalls now lets nobody in before us.
    if (this.takeoverId === write.takeoverId && this.#waitMustChange(Number.POSITIVE_INFINITY))
      yield* this.#enterTerm(this.#meta, Number.POSITIVE_INFINITY);
    if (this.takeoverId !== write.takeoverId) return true;
    // No swap confirms that a key is absent and leaves it so. Under another nonce, our record still shows the loss.
    const next = found ?? JSON.stringify({ ...write.record, nonce: this.#options.runtime.nonce() });
    if (!(yield* swap(write.key, found, next, this.#conditions(this.meta, this.#entry())))) return false;
    yield* this.recordLoss(write.takeoverId);
    return true;
  }

  /** Takes over for a loss that a swap has confirmed, unless the store holds a later takeover than `takeoverId`. */
  *recordLoss(takeoverId: string | undefined): Steps<void> {
    if (this.takeoverId === takeoverId) this.#proof = { takeoverId };
    yield* this.#recordProof();
  }

  /** Changes the record, as `update` does. */
  *update(change: (meta: Meta) => Meta): Steps<Meta> {
    let current = this.meta;
    const changed = (stored: Stored<Meta> | undefined) => {
      if (stored === undefined) throw vanished(this.name, this.shape);
      current = change(this.#checked(stored).record);
      return current;
    };
    const writer: Writer = {
      nonce: this.#options.runtime.nonce,
      conditions: () => this.#conditions(current),
      recheck: (used) => this.#recheck(used),
    };
    this.#adopt(yield* update({ key: metaKey(this.name), known: this.#meta, parse: parseMeta }, changed, writer));
    return this.meta;
  }

  #confirm({ term }: Meta): void {
    if (term?.takeover?.id === this.takeoverId) this.#confirmedNumber = term?.number ?? 0;
  }

  #entry(): StoreEntry {
    return { key: metaKey(this.name), value: this.#meta.bytes };
  }

  #conditions(meta: Meta, entry?: StoreEntry): Conditions {
    return conditionsOf(meta, this.server, entry, this.#options.maxReplicas);
  }

  *#recordProof(): Steps<void> {
    if (this.#proof !== undefined) yield* this.checkTerm();
  }

  *#recheck({ guard }: Conditions): Steps<boolean> {
    if (guard === undefined) return false;
    const used = guard.entry?.value ?? this.#meta.bytes;
    if (used === this.#meta.bytes) yield* this.reread();
    return used !== this.#meta.bytes;
  }

  #waitMustChange(callMs: number): boolean {
    return fitStartWait(this.meta, this.storeClock.nowMs, callMs, this.shape) !== this.meta;
  }

  /**
   * Clients may race. The swap names the term whose clock it read, so no takeover is dated by the old server.
   * A start wait is made to last for calls that take `leastCallMs`, or as long as the slowest of those made here.
   */
  *#enterTerm(first: Stored<Meta>, leastCallMs = 0): Steps<void> {
    const { runtime } = this.#options;
    let callMs = leastCallMs;
    for (let found = first, conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      this.server = yield* this.storeClock.readTerm(found.record.term?.id);
      callMs = Math.max(callMs, this.storeClock.errorMs);
      const next = this.#plan(found.record, this.server, callMs);
      if (next === undefined) return this.#adopt(found);
      const conditions = this.#conditions(next);
      const write = new Write(metaKey(this.name), found, next, { nonce: runtime.nonce, conditions: () => conditions });
      const sentAtMs = runtime.monotonicMs();
      const { acknowledged } = yield* write.send();
      callMs = Math.max(callMs, runtime.monotonicMs() - sentAtMs);
      if (acknowledged) {
        this.#adopt(acknowledged);
        this.#confirm(next);
        if (!this.#waitMustChange(callMs)) return;
      }
      found = acknowledged ?? (yield* this.#read());
    }
    throw new GraupelError(
      "STORE_UNAVAILABLE",
      `The store of "${this.name}" seemed to fail over again and again. Do its clients reach different servers?`,
    );
  }

  /** @throws `STORE_FORGOT` for a copy, and `CLOCK_SKEW` where no takeover can be dated. */
  #plan(found: Meta, server: Term, callMs: number): Meta | undefined {
    const { runtime, acceptsCopy, maxSkewMs = DEFAULT_MAX_SKEW_MS } = this.#options;
    if (server.copyable && !acceptsCopy && differ(found.term?.identity, server.identity)) throw copied(this.name);
    const takeoverId = found.term?.takeover?.id;
    const proven = this.#proof !== undefined && this.#proof.takeoverId === takeoverId;
    const clocks = this.storeClock.compare(runtime.wallMs());
    this.#largestMarginMs = Math.max(this.#largestMarginMs, marginOf(this.meta));
    const known = proven ? { ...this.meta, takeoverMarginMs: this.#largestMarginMs } : this.meta;
    const change = {
      found,
      known,
      confirmedNumber: this.#confirmedNumber,
      server,
      proven,
      hostMs: clocks.hostMs,
      callMs,
      timeline: this.shape,
    };
    const next = planTerm(change, runtime.nonce);
    if (next === undefined || next.term?.takeover?.id === takeoverId || clocks.skewMs <= maxSkewMs) return next;
    throw new GraupelError(
      "CLOCK_SKEW",
      `${showClocks(clocks)} The store of "${this.name}" may have lost writes, and the wait that makes up for that cannot be dated. Fix the clock that is wrong: maxSkewMs allows ${showDuration(maxSkewMs)}.`,
    );
  }

  #adopt(meta: Stored<Meta>): void {
    const event = takeoverBetween(this.meta, meta.record, this.name, this.shape);
    if (meta.record.term?.takeover?.id !== this.takeoverId) this.#confirmedNumber = 0;
    this.#meta = meta;
    if (this.#proof?.takeoverId !== this.takeoverId) this.#proof = undefined;
    if (event !== undefined) this.#options.emit?.(event);
  }

  *#read(): Steps<Stored<Meta>> {
    const meta = yield* readMeta(this.name);
    if (meta !== undefined) return this.#checked(meta);
    // A store that hides its records from this client says so here.
    yield* roots();
    throw vanished(this.name, this.shape);
  }

  #checked(meta: Stored<Meta>): Stored<Meta> {
    const [was, is] = [JSON.stringify(this.meta.layout), JSON.stringify(meta.record.layout)];
    if (is === was) return meta;
    throw new GraupelError(
      "LAYOUT_MISMATCH",
      `The layout of "${this.name}" changed from ${was} to ${is} while in use.`,
    );
  }
}

/** For an operator's command: a namespace that exists, with any takeover that is due done first. */
export function openInTerm(namespace: string, shape: Shape | undefined, runtime: Runtime): Steps<NamespaceView> {
  return NamespaceView.open({ namespace, shape, create: false }, { runtime });
}
