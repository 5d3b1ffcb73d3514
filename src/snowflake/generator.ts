import { checkInteger, invalid } from "../core/check.ts";
import { addCounts, GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { type Clock, checkReading } from "../core/time.ts";
import { type CallOptions, signalOf } from "../core/wait.ts";
import { type Layout, layoutOf } from "../layout/layout.ts";
import { tickStartMs } from "../layout/timeline.ts";
import { type GrantSource, noSource } from "../lease/grant.ts";
import type { Meta } from "../namespace/meta.ts";
import type { Opening } from "../namespace/opening.ts";
import type { GeneratorStatus, IdGenerator } from "./api.ts";
import { AsyncCalls } from "./async-calls.ts";
import { type Cursor, isStale, newCursor, toArray, toBigint, toNumber } from "./cursor.ts";
import { DecimalWriter } from "./decimal.ts";
import { isFinal, MAX_BLOCK_MS, Minter, type Refusal } from "./minter.ts";
import { Monitor } from "./monitor.ts";
import { closedError, notOpenError, refusalError } from "./refusal-error.ts";
import type { GeneratorSettings } from "./settings.ts";

const MAX_BATCH = 10_000_000;
/** Blocking for a whole tick would oversleep into the one after, and waste a fifth of the layout's rate. */
const NAPS_PER_TICK = 4;
const COARSE_IDS_PER_READING = 64;
/** A pause can use up a grant between its renewal and its use, so one call may renew more than once. */
const MAX_REFRESHES = 3;

/** Takes `count` sequence values of the current tick, from `sequence` on, as IDs number `index` onward of a batch. */
type Sink = (sequence: number, count: number, index: number) => void;

/** What a generator mints with. */
export interface Parts {
  readonly settings: GeneratorSettings;
  readonly cursor: Cursor;
  readonly minter: Minter;
  readonly source: GrantSource;
  readonly namespace?: { readonly meta: Meta };
}

/** Those of a generator that asks no store for a grant: a static one, or one that is not open yet. */
export function partsWithoutSource(settings: GeneratorSettings, cursor: Cursor = newCursor(settings.shape)): Parts {
  return { settings, cursor, minter: new Minter(settings, cursor), source: noSource() };
}

/**
 * Reads the clock, asks the minter, and does the waiting. The check that allows an ID and its making never yield.
 * Its calls are arrow functions, so that they work detached.
 */
export class SnowflakeGenerator implements IdGenerator {
  /** The clock, unless it is the system's. */
  readonly #ownClock: Clock | undefined;
  readonly #coarse: boolean;
  readonly #opening: Opening<Parts> | undefined;
  readonly #asyncCalls: AsyncCalls;
  readonly #decimals = new DecimalWriter();
  // The opening replaces these, and any call that finds no room for an ID may bring that about.
  #layout: Layout | undefined;
  #settings: GeneratorSettings;
  #minter: Minter;
  #source: GrantSource;
  #monitor: Monitor;
  #cursor: Cursor;
  #minted = 0;
  /** How many more IDs a coarse clock allows on its last reading. */
  #unchecked = 0;
  #awaitingYield = false;
  #closed = false;

  /** Without an `opening` it is open. `knowsLayout` is false where the store has yet to tell the layout. */
  constructor({ settings, cursor, minter, source }: Parts, opening?: Opening<Parts>, knowsLayout = true) {
    this.#ownClock = settings.clock === systemRuntime.wallMs ? undefined : settings.clock;
    this.#coarse = settings.coarseClock;
    this.#opening = opening;
    this.#layout = knowsLayout ? layoutOf(settings.shape) : undefined;
    this.#settings = settings;
    this.#cursor = cursor;
    this.#minter = minter;
    this.#source = source;
    this.#monitor = new Monitor(settings, settings.runtime);
    this.#asyncCalls = new AsyncCalls(
      {
        tryPrepare: () => this.#tryPrepare(this.#clock()),
        waited: (ms) => this.#minter.waited(ms),
        explain: (refusal) => this.#explain(refusal),
        givesUp: (refusal) => this.#givesUp(refusal),
      },
      settings,
    );
    if (opening !== undefined) opening.onOpen = (parts) => this.#open(parts);
  }

  get layout(): Layout {
    if (this.#layout === undefined) this.#opening?.tryNow();
    if (this.#layout !== undefined) return this.#layout;
    const remedy = "Its layout is the store's, and so is not known: pass the option layout, or await ready().";
    throw this.#closed ? closedError() : notOpenError(this.#opening?.failure, remedy);
  }

  /** For the sidecar: the same for all generators of one namespace of one store, until that is restored or set up anew. */
  get origin(): string | undefined {
    const term = this.#opening?.result?.namespace?.meta.term;
    return term && `${term.origin}/${term.identity ?? ""}`;
  }

  readonly ready = async (options?: CallOptions): Promise<void> => {
    const signal = signalOf("ready", options);
    if (!this.#isOpen()) await this.#opening?.wait(signal);
    if (this.#closed) throw closedError();
  };

  readonly next = (): bigint => toBigint(this.#cursor, this.#take());

  readonly tryNext = (): bigint | undefined => {
    const sequence = this.#tryTake();
    return typeof sequence === "number" ? toBigint(this.#cursor, sequence) : this.#unlessFinal(sequence);
  };

  /**
   * For the sidecar, which must not block and tells its callers why it refuses: `nextString()`, but `undefined` where
   * the tick is full.
   */
  nextStringUnlessFull(): string | undefined {
    const sequence = this.#tryTake();
    if (typeof sequence === "number") return this.#decimals.write(this.#cursor, sequence);
    if (sequence.reason === "full" || sequence.reason === "too-far-ahead") return undefined;
    throw this.#explain(sequence);
  }

  readonly nextString = (): string => this.#decimals.write(this.#cursor, this.#take());

  readonly nextNumber = (): number => {
    if (this.layout.bits > 53) {
      throw new GraupelError(
        "INVALID_LAYOUT",
        `A number holds 53 bits and this layout has ${this.layout.bits}. Use next(), nextString(), or layouts.safe53.`,
      );
    }
    return toNumber(this.#cursor, this.#take());
  };

  readonly nextMany = (count: number): bigint[] => {
    const ids: bigint[] = [];
    this.#takeMany(checkInteger("count", count, 0, MAX_BATCH), this.#appendTo(ids));
    return ids;
  };

  readonly fill = <Target extends BigInt64Array | BigUint64Array>(target: Target): Target => {
    const type = (target as Target | undefined)?.[Symbol.toStringTag];
    if (type !== "BigInt64Array" && type !== "BigUint64Array") {
      throw invalid("What fill takes", target, "a BigInt64Array or a BigUint64Array");
    }
    const length = checkInteger("The array's length", target.length, 0, MAX_BATCH);
    try {
      this.#takeMany(length, (sequence, count, index) => toArray(this.#cursor, sequence, count, target, index));
    } catch (error) {
      target.fill(0n);
      throw error;
    }
    return target;
  };

  readonly nextAsync = async (options?: CallOptions): Promise<bigint> => {
    const signal = signalOf("An async call", options);
    const sequence = this.#asyncCalls.maySkipQueue && this.#isOpen() ? this.#tryTake() : undefined;
    if (typeof sequence === "number") return toBigint(this.#cursor, sequence);
    // An `await` here would cost the calls that never reach it.
    return this.#takeInQueue([], 1, signal).then(([id]) => id as bigint);
  };

  readonly nextManyAsync = async (count: number, options?: CallOptions): Promise<bigint[]> => {
    checkInteger("count", count, 0, MAX_BATCH);
    const signal = signalOf("An async call", options);
    const ids: bigint[] = [];
    const ready = this.#asyncCalls.maySkipQueue && this.#isOpen() && this.#tryReading() === undefined;
    if (ready && this.#takeRun(0, count, this.#appendTo(ids)) === count) return ids;
    return this.#takeInQueue(ids, count, signal);
  };

  readonly status = (): GeneratorStatus => {
    const { shape, onDemand } = this.#settings;
    const nowMs = checkReading(this.#clock());
    const grant = this.#closed ? undefined : this.#minter.grant;
    const plan = this.#refusalAt(nowMs) ?? this.#minter.plan(nowMs);
    const error = plan.reason === undefined || this.#wouldOvercome(plan) ? undefined : this.#explain(plan);
    const grantEndMs = grant
      ? tickStartMs(shape, grant.frontier + 1) + (grant.lag?.maxMs ?? 0) + (grant.aheadMs ?? 0)
      : nowMs;
    const failuresByCode = addCounts(this.#opening?.failures ?? {}, this.#source.attempts.failures);
    return {
      ready: error === undefined,
      reason: error?.code,
      message: error?.message,
      node: this.#cursor.node,
      closed: this.#closed,
      onShortGrants: onDemand || grant?.short !== undefined,
      lagMs: plan.reason === undefined ? Math.max(0, this.#minter.clockTickAt(nowMs) - plan.tick) * shape.tickMs : 0,
      grantLeftMs: Math.max(0, grantEndMs - this.#withoutStepBack(nowMs)),
      minted: this.#minted,
      stalls: this.#monitor.stalls,
      rollbacks: this.#monitor.rollbacks,
      ...this.#source.counts,
      renewalFailures: Object.values(failuresByCode).reduce((sum, count) => sum + count, 0),
      failuresByCode,
    };
  };

  readonly close = (): Promise<void> => {
    this.#closed = true;
    // A cursor with no room sends every call to the slow path, and leaves alone a cursor that others share.
    this.#cursor = { ...newCursor(this.#settings.shape), node: this.#cursor.node };
    this.#asyncCalls.serve();
    return Promise.all([this.#opening?.close(closedError()), this.#source.close()]).then(() => {});
  };

  readonly [Symbol.asyncDispose]: () => Promise<void> = this.close;

  #isOpen(): boolean {
    return this.#opening === undefined || this.#opening.result !== undefined;
  }

  #open({ settings, minter, source }: Parts): void {
    this.#layout ??= layoutOf(settings.shape);
    this.#settings = settings;
    // The call that is opening it holds the cursor already, and V8 is quicker with a field that is never set again.
    minter.moveTo(this.#cursor);
    this.#minter = minter;
    this.#source = source;
    this.#monitor = new Monitor(settings, settings.runtime);
    source.onSettled = () => this.#asyncCalls.serve();
  }

  /** What the clock would show if it had not stepped back, since such a step makes no grant last longer. */
  #withoutStepBack(nowMs: number): number {
    const { runtime, maxRollbackMs } = this.#settings;
    const offsetMs = this.#ownClock === undefined ? this.#minter.grant?.clockOffsetMs : undefined;
    const steadyMs = offsetMs === undefined ? this.#cursor.highestMs : Math.floor(offsetMs + runtime.monotonicMs());
    return steadyMs - nowMs > maxRollbackMs ? steadyMs : nowMs;
  }

  /** What stands in the way of any ID, whatever the grant. */
  #refusalAt(nowMs: number): Refusal | undefined {
    if (this.#closed) return { reason: "closed", nowMs };
    return this.#isOpen() ? undefined : { reason: "not-open", nowMs, failure: this.#opening?.failure };
  }

  /** V8 inlines no clock at a call that has met several, so the system's has a call of its own. */
  #clock(): number {
    return this.#ownClock === undefined ? Date.now() : this.#ownClock();
  }

  /** The hot path: the sequence value of the next ID. */
  #take(): number {
    const cursor = this.#cursor;
    if (this.#unchecked > 0 && cursor.sequence < cursor.sequenceEnd) {
      this.#unchecked--;
    } else {
      const nowMs = this.#clock();
      if (isStale(cursor, nowMs)) this.#prepare(nowMs);
      if (this.#coarse) this.#trustReading();
    }
    this.#minted++;
    return cursor.sequence++;
  }

  /** `#take`, but it returns a refusal where that would block or throw. They are apart to keep `#take` monomorphic. */
  #tryTake(): number | Refusal {
    const cursor = this.#cursor;
    if (this.#unchecked > 0 && cursor.sequence < cursor.sequenceEnd) {
      this.#unchecked--;
    } else {
      const refusal = this.#tryReading();
      if (refusal !== undefined) return refusal;
      if (this.#coarse) this.#trustReading();
    }
    this.#minted++;
    return cursor.sequence++;
  }

  /** Reads the clock, and makes room for an ID at that reading or says why not. */
  #tryReading(): Refusal | undefined {
    const nowMs = this.#clock();
    return isStale(this.#cursor, nowMs) ? this.#tryPrepare(nowMs) : undefined;
  }

  #unlessFinal(refusal: Refusal): undefined {
    if (isFinal(refusal)) throw this.#explain(refusal);
    return undefined;
  }

  #trustReading(): void {
    this.#unchecked = COARSE_IDS_PER_READING - 1;
    if (this.#awaitingYield) return;
    this.#awaitingYield = true;
    this.#settings.runtime.afterYield(() => {
      this.#awaitingYield = false;
      this.#unchecked = 0;
    });
  }

  #takeMany(count: number, sink: Sink): void {
    if (this.#closed) throw closedError();
    for (let done = 0; done < count; done = this.#takeRun(done, count, sink)) {
      const reading = this.#clock();
      if (isStale(this.#cursor, reading)) this.#prepare(reading);
      const [{ shape }, { sequence, sequenceEnd, checkedMs: nowMs }] = [this.#settings, this.#cursor];
      if (shape.tickMs > MAX_BLOCK_MS && count > sequenceEnd - sequence) {
        throw this.#explain({ reason: "full", nowMs, waitMs: tickStartMs(shape, this.#minter.tick + 1) - nowMs });
      }
    }
  }

  /** Waits its turns, until `ids` has `count` of them. */
  async #takeInQueue(ids: bigint[], count: number, signal: AbortSignal | undefined): Promise<bigint[]> {
    const sink = this.#appendTo(ids);
    if (!this.#isOpen()) await this.ready({ signal });
    await this.#asyncCalls.join(() => this.#takeRun(ids.length, count, sink) === count, signal);
    return ids;
  }

  /** Takes as much of a batch as the current tick holds, and returns how much of it is then done. */
  #takeRun(done: number, total: number, sink: Sink): number {
    const cursor = this.#cursor;
    const count = Math.min(total - done, cursor.sequenceEnd - cursor.sequence);
    sink(cursor.sequence, count, done);
    cursor.sequence += count;
    this.#minted += count;
    return done + count;
  }

  #appendTo(ids: bigint[]): Sink {
    return (sequence, count) => {
      for (let n = 0; n < count; n++) ids.push(toBigint(this.#cursor, sequence + n));
    };
  }

  /** Makes room for an ID, blocking through a full tick, or throws. */
  #prepare(nowMs: number): void {
    let blockedMs = 0;
    for (let refusal = this.#tryPrepare(nowMs); refusal !== undefined; refusal = this.#tryPrepare(this.#clock())) {
      if (refusal.reason !== "full" || blockedMs + refusal.waitMs > MAX_BLOCK_MS) throw this.#explain(refusal);
      const napMs = Math.min(refusal.waitMs, this.#settings.shape.tickMs / NAPS_PER_TICK);
      this.#settings.runtime.block(napMs);
      this.#minter.waited(napMs);
      blockedMs += napMs;
    }
  }

  /** Makes room for an ID, or says why not. */
  #tryPrepare(reading: number): Refusal | undefined {
    this.#unchecked = 0;
    const isRoutine = !this.#closed && Number.isInteger(reading) && this.#monitor.isQuietAt(reading);
    if (isRoutine && this.#minter.followClock(reading)) return undefined;
    const opensNow = !this.#isOpen() && this.#opening?.tryNow() !== undefined;
    for (let nowMs = opensNow ? this.#clock() : reading, requests = 0; ; nowMs = this.#clock()) {
      const standing = this.#refusalAt(nowMs);
      if (standing !== undefined) return standing;
      nowMs = checkReading(nowMs);
      // Asked first, so that on an embedded store no ID lags that need not.
      if (requests === 0 && this.#minter.runsLow(nowMs)) {
        requests++;
        this.#source.prefetch();
        continue;
      }
      const behindMs = this.#cursor.highestMs - nowMs;
      const refusal = this.#minter.advance(nowMs);
      const event = this.#monitor.observe(nowMs, behindMs, this.#minter, refusal);
      // All of these reach the user's listener, which may mint or close, so the question is then asked anew.
      if (event !== undefined) this.#settings.emit(event);
      else if (refusal === undefined || requests++ > MAX_REFRESHES || !this.#askSource(refusal)) return refusal;
    }
  }

  /** Asks for what would end a refusal, and returns whether it came on the spot. */
  #askSource(refusal: Refusal): boolean {
    if (refusal.reason === "no-grant") return this.#source.refresh();
    return this.#minter.wantsToStartOver(refusal.nowMs) && this.#source.startOver();
  }

  /** Whether `next()` would get past this refusal. */
  #wouldOvercome(refusal: Refusal): boolean {
    if (refusal.reason === "full") return refusal.waitMs <= MAX_BLOCK_MS;
    const { embedded, failure } = this.#source.attempts;
    if (isFinal(refusal) || !embedded || failure !== undefined) return false;
    return refusal.reason === "no-grant" || this.#minter.wantsToStartOver(refusal.nowMs);
  }

  #givesUp(refusal: Refusal): boolean {
    const { onDemand, timeoutMs } = this.#settings;
    if (isFinal(refusal)) return true;
    // On demand, the one try of a call is the fetch.
    if (onDemand && refusal.reason === "no-grant") {
      const { busy, failure } = this.#source.attempts;
      return !busy && (timeoutMs === 0 || failure?.retryable === false);
    }
    return timeoutMs === 0;
  }

  #explain(refusal: Refusal): GraupelError {
    return refusalError(refusal, this.#settings, this.#source);
  }
}
