import { ONE_TRY_CALL_MS } from "../core/wait.ts";
import { checkedTickAt } from "../layout/timeline.ts";
import { ABANDONED_AFTER_MS } from "../namespace/opening.ts";
import type { Steps } from "../records/steps.ts";
import { Attempts } from "./attempts.ts";
import type { GrantContext, GrantCounts, GrantSource } from "./grant.ts";
import { ShortGrants } from "./short.ts";
import { startOver } from "./start-over.ts";

/** Fetches a short grant when a call needs one. Between calls it has no node, no timer and no call under way. */
export class OnDemand implements GrantSource {
  onSettled: () => void = () => {};
  readonly overdueMs = 0;
  readonly attempts: Attempts;
  readonly #context: GrantContext;
  readonly #grants: ShortGrants;
  readonly #callTimeoutMs: number | undefined;
  #startedAtMs = 0;
  #closing: Promise<void> | undefined;

  /** `timeoutMs` is that of the calls that wait for it. */
  constructor(context: GrantContext, timeoutMs: number) {
    this.#context = context;
    this.#grants = new ShortGrants(context, "on-demand");
    this.attempts = new Attempts(context, (news) => news && this.onSettled());
    this.#callTimeoutMs = timeoutMs === 0 ? ONE_TRY_CALL_MS : undefined;
  }

  get counts(): GrantCounts {
    return { claims: 0, renewals: 0, shortGrants: this.#grants.taken };
  }

  /** Takes no grant, which would be too old by the first call, but says at once if the clock is wrong. */
  *open(): Steps<void> {
    const { clock, namespace } = this.#context;
    checkedTickAt(namespace.shape, (yield* clock.read()).idMs);
  }

  refresh(): boolean {
    return this.#start(this.#grants.take());
  }

  prefetch(): boolean {
    return false;
  }

  startOver(): boolean {
    return this.#start(this.#startOver());
  }

  forget(): void {
    this.#context.holder.drop();
  }

  close(): Promise<void> {
    this.attempts.abort();
    this.#closing ??= this.#context.onClosed();
    return this.#closing;
  }

  *#startOver(): Steps<void> {
    yield* startOver(this.#context);
    yield* this.#grants.take();
  }

  #start(steps: Steps<void>): boolean {
    const nowMs = this.#context.runtime.monotonicMs();
    const abandoned = !this.attempts.embedded && nowMs - this.#startedAtMs >= ABANDONED_AFTER_MS;
    if ((this.attempts.busy && !abandoned) || this.attempts.tooSoon) return false;
    this.#startedAtMs = nowMs;
    return this.attempts.start(steps, this.#callTimeoutMs);
  }
}
