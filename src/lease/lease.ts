import { asGraupelError, GraupelError } from "../core/errors.ts";
import { showDuration } from "../core/show.ts";
import type { Clock } from "../core/time.ts";
import { backoffMs, withDeadline } from "../core/wait.ts";
import { within } from "../layout/node-set.ts";
import type { Opener } from "../namespace/opener.ts";
import { run, runSync, syncCallsOf } from "../records/run.ts";
import type { Store, SyncStore } from "../stores/contract.ts";
import { CheckedClock } from "./checked-clock.ts";
import { type Holder, Protocol, type ProtocolSettings } from "./protocol.ts";
import { reserveByUptime } from "./reserve.ts";

/** Where a generator's grants come from. */
export interface GrantSource {
  readonly counts: { readonly claims: number; readonly renewals: number; readonly renewalFailures: number };
  /** Why the last attempt failed, if it did. */
  readonly failure: GraupelError | undefined;
  /** Asks for more ticks now. Returns whether it got them on the spot. */
  refresh(): boolean;
  close(): Promise<void>;
}

export interface LeaseSettings extends ProtocolSettings {
  readonly store: Store;
  readonly onClosed: () => Promise<void>;
  readonly pinned: boolean;
  readonly reserveMs: number | undefined;
  readonly clock: Clock;
  /** Without it, the clock is never compared with the store's. */
  readonly maxSkewMs: number | undefined;
}

const RENEWALS_PER_RESERVE = 10;
/** A renewal may take half the reserve, since a later answer could not keep a generator going, and at least this. */
const MIN_CALL_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 1000;

/** Keeps a holder supplied with grants, by running the protocol at the right times and never twice at once. */
export class Lease implements GrantSource {
  failure: GraupelError | undefined;
  readonly #holder: Holder;
  readonly #settings: LeaseSettings;
  readonly #sync: SyncStore | undefined;
  readonly #protocol: Protocol;
  readonly #reserveMs: () => number;
  /** Set while the protocol runs. It never rejects. */
  #running: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #closed = false;
  /** Ends a renewal that outlasts the time that `close()` has. */
  readonly #giveUp = new AbortController();
  #cancelTimer: (() => void) | undefined;
  #renewalFailures = 0;
  #failuresInARow = 0;
  #lastFailureMs = Number.NEGATIVE_INFINITY;
  #tickAtLastRenewal = Number.NaN;

  /** @throws `INVALID_NODE`, `INVALID_ARGUMENT` when the namespace does not allow what is asked. */
  constructor(holder: Holder, settings: LeaseSettings) {
    const { runtime, store, meta, namespace } = settings;
    if (within(settings.nodes, meta.leasable).size === 0) {
      const { first, last } = meta.leasable;
      const message = `Namespace "${namespace}" leases nodes ${first} to ${last}, not node ${settings.nodes.at(0)}. The rest are kept for backfill or for other generators.`;
      throw new GraupelError("INVALID_NODE", message);
    }
    this.#holder = holder;
    this.#settings = settings;
    this.#sync = syncCallsOf(store);
    const reserve = reserveByUptime({
      ...settings,
      maxReserveMs: meta.maxReserveMs,
      embedded: this.#sync !== undefined,
    });
    const startMs = runtime.monotonicMs();
    this.#reserveMs = () => reserve(runtime.monotonicMs() - startMs);
    const clock = new CheckedClock(settings.clock, runtime, settings.maxSkewMs);
    this.#protocol = new Protocol(holder, settings, clock, this.#reserveMs);
  }

  get counts(): GrantSource["counts"] {
    return { claims: this.#protocol.claims, renewals: this.#protocol.renewals, renewalFailures: this.#renewalFailures };
  }

  /** Gets the first grant, waiting for a node to come free. */
  async open(opener: Opener): Promise<void> {
    await opener.run(() => this.#protocol.extend());
    this.#finish(undefined);
  }

  refresh(): boolean {
    const { runtime, clock } = this.#settings;
    // Callers may ask a million times a second, and a network store that is failing must not hear them all.
    const tooSoon = this.#sync === undefined && runtime.monotonicMs() - this.#lastFailureMs < FIRST_RETRY_MS;
    if (this.#running !== undefined || tooSoon || !this.#protocol.canExtend(clock())) return false;
    this.#extend();
    return this.#sync !== undefined && this.failure === undefined;
  }

  /** On an embedded store the node is handed back before this returns, so it works in an `exit` handler. */
  close(): Promise<void> {
    this.#closed = true;
    this.#cancelTimer?.();
    this.#protocol.stop();
    this.#closing ??= this.#release();
    return this.#closing;
  }

  #onTimer(): void {
    // An embedded store renews on the spot when needed, so an idle generator need not wake the disk.
    const idle = this.#sync !== undefined && this.#holder.highestTick === this.#tickAtLastRenewal;
    if (idle) this.#schedule();
    else this.#extend();
  }

  #extend(): void {
    const { store, runtime } = this.#settings;
    this.#cancelTimer?.();
    if (this.#sync === undefined) {
      const options = { timeoutMs: Math.max(this.#reserveMs() / 2, MIN_CALL_TIMEOUT_MS), signal: this.#giveUp.signal };
      // Started a moment later, so that `running` is set before any of it runs.
      this.#running = Promise.resolve()
        .then(() => run(this.#protocol.extend(), store, runtime, options))
        .then(
          () => this.#finish(undefined),
          (error) => this.#finish(asGraupelError(error)),
        );
      return;
    }
    this.#running = Promise.resolve();
    try {
      runSync(this.#protocol.extend(), this.#sync);
      this.#finish(undefined);
    } catch (error) {
      this.#finish(asGraupelError(error));
    }
  }

  #finish(failure: GraupelError | undefined): void {
    this.failure = failure;
    this.#failuresInARow = failure === undefined ? 0 : this.#failuresInARow + 1;
    this.#tickAtLastRenewal = this.#holder.highestTick;
    if (failure !== undefined && !this.#giveUp.signal.aborted) {
      this.#renewalFailures++;
      this.#lastFailureMs = this.#settings.runtime.monotonicMs();
      this.#report("renewal-failed", "The grant could not be extended", failure);
    }
    this.#running = undefined;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#closed) return;
    const { runtime, timeline } = this.#settings;
    const reserveMs = Math.max(this.#reserveMs(), timeline.tickMs);
    const renewInMs = (reserveMs / RENEWALS_PER_RESERVE) * (1 - runtime.random() / 4);
    const retryInMs = this.failure && backoffMs(runtime, this.#failuresInARow, FIRST_RETRY_MS, MAX_RETRY_MS);
    this.#cancelTimer = runtime.setTimer(retryInMs ?? renewInMs, () => this.#onTimer(), true);
  }

  async #release(): Promise<void> {
    const { store, runtime, onClosed } = this.#settings;
    const timedOut = () =>
      new GraupelError("STORE_UNAVAILABLE", `The store gave no answer in ${showDuration(CLOSE_TIMEOUT_MS)}.`);
    try {
      await withDeadline(runtime, { timeoutMs: CLOSE_TIMEOUT_MS, timedOut }, async (signal) => {
        if (this.#running !== undefined) await this.#running;
        await run(this.#protocol.release(), store, runtime, { signal });
      });
    } catch (error) {
      this.#giveUp.abort();
      this.#report("close-failed", "The node stays out of use until its reserve ends", asGraupelError(error));
    }
    await onClosed();
  }

  #report(type: "renewal-failed" | "close-failed", summary: string, error: GraupelError): void {
    this.#settings.emit({ type, level: "warn", message: `${summary}: ${error.message}`, error: error.toJSON() });
  }
}
