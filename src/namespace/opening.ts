// Takes a generator or a sequence from not open to open, when a call needs that. Calls share one attempt, and after a
// failure the next call makes another.

import { addCounts, asGraupelError, type CountsByCode, type GraupelError } from "../core/errors.ts";
import type { CallOptions } from "../core/wait.ts";
import { WaitQueue } from "../core/wait-queue.ts";
import type { Steps } from "../records/steps.ts";
import type { StoreInUse } from "../stores/use.ts";
import { isBar } from "./bar.ts";
import { type NamespaceChoice, Opener } from "./opener.ts";
import type { NamespaceOptions, Platform } from "./options.ts";
import type { NamespaceView } from "./view.ts";

/** What is to be opened. */
export interface Subject<Result> {
  /** Asked at each attempt, since a reload may have replaced the store. */
  options(): NamespaceOptions;
  openNamespace(target: NamespaceChoice): Steps<NamespaceView>;
  /** The rest of one attempt, which from here on owns the store. */
  begin(store: StoreInUse, namespace: NamespaceView): Rest<Result>;
  /** Set where an attempt may be dropped without a word, as an edge runtime drops the I/O of a request that has ended. */
  readonly mayBeAbandoned?: boolean | undefined;
  /** Where the calls that wait are counted. */
  readonly count?: { waiting: number } | undefined;
  readonly onClose?: (() => void) | undefined;
}

interface Rest<Result> {
  /** It is run again after a failure that is worth waiting out. */
  open(): Steps<Result>;
  /** Gives back what `open` took. */
  undo(): Promise<void> | void;
}

/** Synchronous calls may ask a million times a second, and a store that has refused must not hear them all. */
const PAUSE_AFTER_FAILURE_MS = 1000;
/** An attempt that has been silent for this long may have been abandoned, and bars no other. */
export const ABANDONED_AFTER_MS = 3500;

export class Opening<Result> {
  /** Once set it stays, and its owner closes it. */
  result: Result | undefined;
  /** What the store last said against opening. */
  failure: GraupelError | undefined;
  failures: CountsByCode = {};
  onOpen: (result: Result) => void = () => {};
  readonly #platform: Platform;
  readonly #subject: Subject<Result>;
  readonly #queue: WaitQueue<undefined, void>;
  /** There are several attempts only if the first went silent, and the first to end decides. */
  #running: { readonly abort: AbortController; readonly attempts: Promise<void>[] } | undefined;
  #heardAtMs = 0;
  #pausedUntilMs = Number.NEGATIVE_INFINITY;
  #closing: Promise<unknown> | undefined;

  constructor(platform: Platform, subject: Subject<Result>) {
    this.#platform = platform;
    this.#subject = subject;
    this.#queue = new WaitQueue({
      runtime: platform.runtime,
      count: subject.count,
      overloaded: (limit) => `${limit} calls are waiting for the opening already.`,
      poll: subject.mayBeAbandoned ? () => this.#start() : undefined,
    });
  }

  /**
   * For a call that cannot wait: opens on the spot if the store allows, and otherwise in the background.
   * @throws what is not retryable of an attempt on the spot.
   */
  tryNow(): Result | undefined {
    if (!this.#openAtOnce() && this.#platform.runtime.monotonicMs() >= this.#pausedUntilMs) this.#start();
    return this.result;
  }

  /** Until it is open, or closed. A signal ends its own call's wait, and leaves the attempt to the others. */
  async wait(signal: AbortSignal | undefined): Promise<void> {
    this.#openAtOnce();
    if (this.#isOver()) return;
    const done = this.#queue.join(undefined, signal);
    this.#start();
    return done;
  }

  /** Fails the calls that wait with `error`, and ends the attempt. */
  close(error: GraupelError): Promise<unknown> {
    if (this.#closing !== undefined) return this.#closing;
    // One that was abandoned never ends.
    this.#closing = Promise.all(this.#subject.mayBeAbandoned ? [] : (this.#running?.attempts ?? []));
    this.#subject.onClose?.();
    this.#end();
    this.#queue.rejectAll(error);
    return this.#closing;
  }

  /** Returns whether the store answered on the spot, with a yes or with a refusal that is retryable. */
  #openAtOnce(): boolean {
    if (this.#running !== undefined || this.#isOver()) return false;
    const opener = Opener.atOnce(this.#platform, this.#subject.options());
    if (opener === undefined) return false;
    // The attempt reaches the user's listener, which may call in again or close.
    const { signal } = this.#run().abort;
    let rest: Rest<Result> | undefined;
    try {
      rest = this.#subject.begin(opener, opener.runAtOnce(this.#subject.openNamespace(opener.target)));
      this.#accept(opener.runAtOnce(rest.open()), signal);
    } catch (error) {
      void (rest ? rest.undo() : opener.release());
      const failure = this.#fail(error);
      this.#end();
      if (!failure.retryable && !this.#closing) {
        this.#queue.rejectAll(error);
        throw error;
      }
      // A listener's own call may be waiting, with nothing under way to serve it.
      if (this.#queue.size > 0) this.#start();
    }
    return true;
  }

  #start(): void {
    const nowMs = this.#platform.runtime.monotonicMs();
    const mayBeAbandoned = this.#subject.mayBeAbandoned && nowMs - this.#heardAtMs >= ABANDONED_AFTER_MS;
    if (this.#isOver() || (this.#running !== undefined && !mayBeAbandoned)) return;
    const { abort, attempts } = this.#run();
    attempts.push(this.#attempt(abort.signal));
  }

  async #attempt(signal: AbortSignal): Promise<void> {
    const { runtime } = this.#platform;
    const onRetry = (error: GraupelError) => {
      this.#fail(error);
      this.#heardAtMs = runtime.monotonicMs();
      this.#platform.onRetry?.(error);
    };
    let opener: Opener | undefined;
    let rest: Rest<Result> | undefined;
    try {
      opener = await Opener.start({ ...this.#platform, onRetry }, { ...this.#subject.options(), signal });
      const { target } = opener;
      rest = this.#subject.begin(opener, await opener.run(() => this.#subject.openNamespace(target)));
      this.#accept(await opener.run(rest.open), signal);
    } catch (error) {
      await (rest ? rest.undo() : opener?.release());
      if (signal.aborted) return;
      this.#fail(error);
      this.#pausedUntilMs = runtime.monotonicMs() + PAUSE_AFTER_FAILURE_MS;
      this.#end();
      this.#queue.rejectAll(error);
    }
  }

  #fail(error: unknown): GraupelError {
    this.failure = asGraupelError(error);
    if (!isBar(this.failure)) this.failures = addCounts(this.failures, { [this.failure.code]: 1 });
    return this.failure;
  }

  #accept(result: Result, signal: AbortSignal): void {
    signal.throwIfAborted();
    this.result = result;
    this.#end();
    this.onOpen(result);
    for (const waiter of this.#queue) waiter.resolve();
  }

  #isOver(): boolean {
    return this.result !== undefined || this.#closing !== undefined;
  }

  #run(): { readonly abort: AbortController; readonly attempts: Promise<void>[] } {
    this.#heardAtMs = this.#platform.runtime.monotonicMs();
    this.#running ??= { abort: new AbortController(), attempts: [] };
    return this.#running;
  }

  #end(): void {
    this.#running?.abort.abort();
    this.#running = undefined;
  }
}

interface Openable {
  ready(options: CallOptions): Promise<void>;
  close(): Promise<void>;
}

/** Opening is constructing and `ready()`. What does not open is closed. */
export async function opened<It extends Openable>(it: It, signal: AbortSignal | undefined): Promise<It> {
  try {
    await it.ready({ signal });
    return it;
  } catch (error) {
    await it.close();
    throw error;
  }
}
