// A lost swap leaves no trace that the winner could see. So a client that keeps losing, because it is further from the
// store or its rival thinks itself alone, writes a request under another key that asks the others to pause. Busy clients
// look there now and then.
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
const REQUEST_AFTER_MS = 25;
const MAX_PAUSE_MS = 2000;
const LOOK_AFTER_TRIES = 4;
const LOOK_AFTER_MS = 10;

export class PauseRequests {
  readonly #key: () => string;
  readonly #runtime: Runtime;
  readonly #namespace: NamespaceView;
  #losingSinceMs = 0;
  #requestAtMs = 0;
  /** How many this client has made since it last won. */
  #requests = 0;
  #triesSinceLook = 0;
  #lookedAtMs = Number.NEGATIVE_INFINITY;
  #seen: string | undefined;

  constructor(key: () => string, runtime: Runtime, namespace: NamespaceView) {
    this.#namespace = namespace;
    this.#key = key;
    this.#runtime = runtime;
  }

  /**
   * Returns how long another client has asked this one to pause, or else asks the others if this one starves. It has lost
   * `losses` tries in a row, and the last took `tryMs`.
   */
  *exchange(losses: number, tryMs: number): Steps<number> {
    const nowMs = this.#runtime.monotonicMs();
    if (losses === 0) {
      this.#losingSinceMs = nowMs;
      this.#requestAtMs = nowMs + REQUEST_AFTER_MS;
      this.#requests = 0;
    }
    const sinceLookMs = nowMs - this.#lookedAtMs;
    const starving = losses >= REQUEST_AFTER_LOSSES && nowMs >= this.#requestAtMs;
    if (!starving && (++this.#triesSinceLook < LOOK_AFTER_TRIES || sinceLookMs < LOOK_AFTER_MS)) return 0;

    const key = this.#key();
    const bytes = yield* get(key);
    const request =
      bytes === undefined ? undefined : parseRecord<PauseRequest>(key, bytes, (it) => isIntegerFrom(1, it.pauseMs));
    const askedMs = bytes === this.#seen ? 0 : Math.min(request?.record.pauseMs ?? 0, MAX_PAUSE_MS);
    // Clocks are never compared, so all that is known of a request's age is that it was not there at the last look.
    const pauseMs = askedMs > nowMs - this.#losingSinceMs && sinceLookMs < 1000 + 4 * askedMs ? askedMs : 0;
    this.#seen = bytes;
    this.#triesSinceLook = 0;
    this.#lookedAtMs = nowMs + pauseMs;
    if (starving && pauseMs === 0) {
      // The others sleep it out even if this client wins at once, so it starts short, and doubles while it does not help.
      const neededMs = Math.min(Math.ceil((2 * tryMs + LOOK_AFTER_MS / 2) * 2 ** this.#requests++), MAX_PAUSE_MS);
      const { acknowledged } = yield* new Write(key, request, { pauseMs: neededMs }, this.#namespace.writer()).send();
      if (acknowledged) this.#seen = acknowledged.bytes;
      this.#requestAtMs = this.#runtime.monotonicMs() + neededMs + LOOK_AFTER_MS;
    }
    return pauseMs;
  }
}
