// Compare-and-swap is not fair. The last winner knows the record and swaps at once; a loser has to read it first, and
// if it is further from the store, finds it changed every time. Nor does losing leave a trace that a winner could see.
//
// So a client that keeps losing writes a request under another key, asking the others to pause for as long as it has
// waited, and busy clients look there now and then. Uniqueness and order never depend on any of this.
import type { Runtime } from "../core/runtime.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { isIntegerFrom, parseRecord } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";

/** `<namespace>/turn/<name>`, and for a scope `<namespace>/turn/<name>/<scope in base64url>` */
interface PauseRequest {
  readonly pauseMs: number;
}

const REQUEST_AFTER_LOSSES = 2;
const REQUEST_AFTER_MS = 50;
const MAX_PAUSE_MS = 2000;
const LOOK_AFTER_TRIES = 8;
const LOOK_AFTER_MS = 10;

export class Fairness {
  /** Swaps lost in a row. */
  losses = 0;
  readonly #key: () => string;
  readonly #runtime: Runtime;
  readonly #namespace: NamespaceView;
  #losingSinceMs = 0;
  #requestAtMs = 0;
  #triesSinceLook = 0;
  #lookedAtMs = Number.NEGATIVE_INFINITY;
  #seen: string | undefined;

  constructor(key: () => string, runtime: Runtime, namespace: NamespaceView) {
    this.#namespace = namespace;
    this.#key = key;
    this.#runtime = runtime;
  }

  /** Run before each swap. Returns how long to pause instead, for the sake of a client that has waited longer. */
  *pauseBeforeSwap(): Steps<number> {
    const nowMs = this.#runtime.monotonicMs();
    if (this.losses === 0) {
      this.#losingSinceMs = nowMs;
      this.#requestAtMs = nowMs + REQUEST_AFTER_MS;
    }
    const waitedMs = Math.min(Math.ceil(nowMs - this.#losingSinceMs), MAX_PAUSE_MS);
    const sinceLookMs = nowMs - this.#lookedAtMs;
    const starving = this.losses >= REQUEST_AFTER_LOSSES && nowMs >= this.#requestAtMs;
    if (!starving && (++this.#triesSinceLook < LOOK_AFTER_TRIES || sinceLookMs < LOOK_AFTER_MS)) return 0;

    const key = this.#key();
    const bytes = yield* get(key);
    const request =
      bytes === undefined ? undefined : parseRecord<PauseRequest>(key, bytes, (it) => isIntegerFrom(1, it.pauseMs));
    const askedMs = bytes === this.#seen ? 0 : Math.min(request?.record.pauseMs ?? 0, MAX_PAUSE_MS);
    // Clocks are never compared, so all that is known of a request's age is that it was not there at the last look.
    const pauseMs = askedMs > waitedMs && sinceLookMs < 1000 + 4 * askedMs ? askedMs : 0;
    this.#seen = bytes;
    this.#triesSinceLook = 0;
    this.#lookedAtMs = nowMs + pauseMs;
    if (starving && pauseMs === 0) {
      const { acknowledged } = yield* new Write(key, request, { pauseMs: waitedMs }, this.#namespace.writer()).send();
      if (acknowledged) {
        this.#seen = acknowledged.bytes;
        this.#requestAtMs = nowMs + waitedMs;
      }
    }
    return pauseMs;
  }
}
