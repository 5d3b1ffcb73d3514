// How clients share a busy counter. Compare-and-swap is not fair: the last winner knows the record and swaps at once, and
// a loser has to read it first. So a client that keeps losing stands back for a while, which leaves the winner its full
// speed, and then asks for its turn. A lost swap leaves no trace, so that request has a record of its own, at which busy
// clients look now and then. Uniqueness and order never depend on any of this.
import type { Runtime } from "../core/runtime.ts";
import { backoffMs } from "../core/wait.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { isIntegerFrom, parseRecord, type Stored } from "../records/record.ts";
import { getAll, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";

interface TurnRequest {
  /** For how long the others are to leave the counter alone. */
  readonly pauseMs: number;
}

/** A first loss only shows that the record was old. */
const BUSY_AFTER_LOSSES = 2;
const REQUEST_AFTER_MS = 25;
/** Longer requests have a second record. Near clients write the first so often that a far one would lose there too. */
const MAX_SHORT_PAUSE_MS = 50;
const MAX_PAUSE_MS = 2000;
const LOOK_AFTER_SWAPS = 4;
const LOOK_AFTER_MS = 10;

export class Turns {
  /** Swaps lost in a row. */
  losses = 0;
  readonly #keys: () => readonly string[];
  readonly #runtime: Runtime;
  readonly #namespace: NamespaceView;
  #triedAtMs = 0;
  #lostTryMs = 0;
  #losingSinceMs = 0;
  #requestAtMs = 0;
  /** How many this client has made since it last won. */
  #requests = 0;
  /** Tries that a bar or an outage ends do not count, or thousands of waiting scopes would each read their records. */
  #swapsSinceLook = 0;
  #lookedAtMs = Number.NEGATIVE_INFINITY;
  #seen: (string | undefined)[] = [];

  constructor(keys: () => readonly string[], runtime: Runtime, namespace: NamespaceView) {
    this.#namespace = namespace;
    this.#keys = keys;
    this.#runtime = runtime;
  }

  /** Run before each try. Returns how long to pause instead, since another client has asked for its turn. */
  *beforeTry(): Steps<number> {
    const nowMs = this.#runtime.monotonicMs();
    if (this.losses === 0) {
      this.#losingSinceMs = nowMs;
      this.#requestAtMs = nowMs + REQUEST_AFTER_MS;
      this.#requests = 0;
    }
    const isDue = this.losses >= BUSY_AFTER_LOSSES && nowMs >= this.#requestAtMs;
    const looks = isDue || (this.#swapsSinceLook >= LOOK_AFTER_SWAPS && nowMs - this.#lookedAtMs >= LOOK_AFTER_MS);
    const pauseMs = looks ? yield* this.#look(nowMs, isDue) : 0;
    this.#triedAtMs = this.#runtime.monotonicMs();
    return pauseMs;
  }

  won(): void {
    this.#swapsSinceLook++;
    this.losses = 0;
  }

  /** Returns how long to stand back. A client that has asked for its turn keeps trying, so as not to waste the pause. */
  lost(): number {
    const nowMs = this.#runtime.monotonicMs();
    this.#swapsSinceLook++;
    this.#lostTryMs = nowMs - this.#triedAtMs;
    if (++this.losses < BUSY_AFTER_LOSSES || this.#requests > 0) return 0;
    const waitMs = backoffMs(this.#runtime, this.losses, 2 * this.#lostTryMs, REQUEST_AFTER_MS);
    return Math.max(Math.min(waitMs, this.#requestAtMs - nowMs), 0);
  }

  *#look(nowMs: number, isDue: boolean): Steps<number> {
    const keys = this.#keys();
    const requests = (yield* getAll(keys)).map((bytes, n) => parseRequest(keys[n] as string, bytes));
    const unseen = requests.filter((request, n) => request?.bytes !== this.#seen[n]);
    const askedMs = Math.min(Math.max(0, ...unseen.map((request) => request?.record.pauseMs ?? 0)), MAX_PAUSE_MS);
    // Clocks are never compared, so all that is known of a request's age is that it was not there at the last look.
    const isFresh = nowMs - this.#lookedAtMs < 1000 + 4 * askedMs;
    const pauseMs = isFresh && askedMs > nowMs - this.#losingSinceMs ? askedMs : 0;
    this.#seen = requests.map((request) => request?.bytes);
    this.#swapsSinceLook = 0;
    this.#lookedAtMs = nowMs + pauseMs;
    if (!isDue || pauseMs > 0) return pauseMs;

    // The others sleep it out even if this client wins at once, so it starts short, and doubles while it does not help.
    const firstMs = 2 * this.#lostTryMs + LOOK_AFTER_MS / 2;
    const request = { pauseMs: Math.min(Math.ceil(firstMs * 2 ** this.#requests++), MAX_PAUSE_MS) };
    const n = Number(request.pauseMs > MAX_SHORT_PAUSE_MS);
    const { acknowledged } = yield* new Write(keys[n] as string, requests[n], request, this.#namespace.writer()).send();
    if (acknowledged) this.#seen[n] = acknowledged.bytes;
    this.#requestAtMs = this.#runtime.monotonicMs() + request.pauseMs + LOOK_AFTER_MS;
    return 0;
  }
}

function parseRequest(key: string, bytes: string | undefined): Stored<TurnRequest> | undefined {
  return bytes === undefined ? undefined : parseRecord(key, bytes, ({ pauseMs }) => isIntegerFrom(1, pauseMs));
}
