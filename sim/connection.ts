// One process's way to the store, and all that can go wrong with a call on it.
import { GraupelError } from "../src/core/errors.ts";
import type { CallOptions } from "../src/core/wait.ts";
import { type Store, type SwapOptions, storeClosed } from "../src/stores/contract.ts";
import { embeddedStore } from "../src/stores/embedded.ts";
import { type Database, META_KEY } from "./database.ts";
import type { Host } from "./host.ts";
import type { World } from "./world.ts";

/** What goes wrong with one call. With none, it is a healthy round trip. */
export interface CallFaults {
  /** Added to the way there. */
  readonly delayMs?: number;
  /** Added to the way back. */
  readonly replyDelayMs?: number;
  readonly lose?: "request" | "reply";
  /** The caller is told at once that it failed, whatever becomes of it. Otherwise a loss is silence. */
  readonly fails?: boolean;
  /** A swap lands and can be read, but is not durable, and fails. */
  readonly unsynced?: boolean;
  /** The driver sends it again this much later, and passes on only the second answer. */
  readonly resendMs?: number;
  /** The caller is paused for this long, just as the answer reaches it. */
  readonly pauseMs?: number;
}

export interface Call {
  readonly host: Host;
  readonly verb: "get" | "list" | "swap" | "now" | "term";
  readonly key: string;
}

/** Told what really happened, for the checks. */
export interface StoreObserver {
  landed?(host: Host, key: string, bytes: string, replaced: string | undefined): void;
  /** The writer has been answered `true`. It is `doubtful` if a guard would have refused it, as the writer may yet. */
  acknowledged?(host: Host, key: string, bytes: string, doubtful: boolean): void;
}

export interface Network {
  readonly world: World;
  readonly database: Database;
  readonly observer: StoreObserver;
  /** An embedded store answers on the spot, and has no clock. */
  readonly embedded: boolean;
  /** The longest healthy trip, one way. */
  readonly latencyMs: number;
  faultsOf(call: Call): CallFaults;
}

/** What the store does with a call that reaches it. */
type Action<Answer> = (faults: CallFaults) => Answer | typeof FAILED;

const FAILED: unique symbol = Symbol("The call took effect, and fails");

function unavailable(): GraupelError {
  return new GraupelError("STORE_UNAVAILABLE", "The simulated store failed.");
}

/** A record without what only makes it unique, for the trace. */
function summary(bytes: string): string {
  const { v, nonce, owner, layout, ...rest } = JSON.parse(bytes);
  return JSON.stringify(rest).replaceAll('"', "").replaceAll(",", ", ");
}

export class Connection {
  readonly store: Store;
  closed = false;
  readonly #network: Network;
  readonly #host: Host;
  /** The keys on which this process's last swap was refused, so that its next read is to learn why. */
  readonly #refused = new Set<string>();
  readonly #written = new Set<string | undefined>();
  readonly #doubtful = new Set<string>();
  /** The namespace's record, as this process last read or wrote it. */
  #meta: string | undefined;

  constructor(network: Network, host: Host) {
    this.#network = network;
    this.#host = host;
    const { database } = network;
    const close = async () => {
      this.closed = true;
    };
    this.store = network.embedded
      ? {
          ...embeddedStore({
            get: (key) => this.#callNow("get", key, () => this.#get(key)),
            list: (prefix) => this.#callNow("list", prefix, () => database.list(prefix)),
            swap: (key, expected, next) =>
              this.#answered(
                key,
                next,
                this.#callNow("swap", key, (faults) => this.#swap(key, expected, next, faults)),
              ),
          }),
          close,
        }
      : {
          get: (key, options) => this.#call("get", key, options, () => this.#get(key)),
          list: (prefix, options) => this.#call("list", prefix, options, () => database.list(prefix)),
          swap: (key, expected, next, options) =>
            this.#call("swap", key, options, (faults) => this.#swap(key, expected, next, faults, options)).then((won) =>
              this.#answered(key, next, won),
            ),
          now: (options) => this.#call("now", "", options, () => database.nowMs),
          ...(database.termId !== undefined && {
            term: (_, options) => this.#call("term", "", options, () => database.term()),
            checkReplicas: async () => {},
          }),
          close,
        };
  }

  #get(key: string): string | undefined {
    const { database } = this.#network;
    const value = database.get(key);
    if (key === META_KEY) this.#meta = value;
    const ownFate = this.#refused.delete(key) && this.#written.has(value);
    if (!ownFate) database.noteReader(key, this.#host.name);
    return value;
  }

  #swap(
    key: string,
    expected: string | undefined,
    next: string,
    faults: CallFaults,
    options: SwapOptions = {},
  ): boolean | typeof FAILED {
    const { world, database, observer } = this.#network;
    const durable = !faults.unsynced && world.nowMs >= database.unsyncedUntilMs;
    const landed = database.swap(key, expected, next, options, durable);
    const verb = !landed ? "is refused" : durable ? "writes" : "writes, not durably,";
    world.log?.(this.#host.name, `${verb} ${key} ${summary(next)}`, key);
    if (!landed) return false;
    this.#written.add(next);
    if (key === META_KEY) this.#meta = next;
    if (options.guard === undefined && !database.isInTerm(this.#meta)) this.#doubtful.add(next);
    observer.landed?.(this.#host, key, next, expected);
    // A primary that is cut off from its replica answers a writer who does not wait for one.
    return durable || (database.replicated && options.replicas === undefined) || FAILED;
  }

  #answered(key: string, bytes: string, won: boolean): boolean {
    if (won) this.#network.observer.acknowledged?.(this.#host, key, bytes, this.#doubtful.has(bytes));
    else this.#refused.add(key);
    return won;
  }

  #reachable(): boolean {
    const { world, database } = this.#network;
    return world.nowMs >= Math.max(database.downUntilMs, this.#host.cutOffUntilMs);
  }

  #begin(verb: Call["verb"], key: string): CallFaults {
    if (this.closed) throw storeClosed();
    const { world } = this.#network;
    const faults = this.#network.faultsOf({ host: this.#host, verb, key });
    world.count(`store ${verb}`);
    if (world.log && Object.keys(faults).length > 0) {
      world.log(this.#host.name, `${verb} ${key} meets ${summary(JSON.stringify(faults))}`, key);
    }
    return faults;
  }

  #call<Answer>(
    verb: Call["verb"],
    key: string,
    options: CallOptions | undefined,
    act: Action<Answer>,
  ): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const { world, latencyMs } = this.#network;
      const host = this.#host;
      const faults = this.#begin(verb, key);
      const { delayMs = 0, replyDelayMs = 0, lose, fails, resendMs, pauseMs } = faults;
      const tripMs = () => world.random.fraction() * latencyMs;
      const fail = () => host.after(tripMs(), () => reject(unavailable()));
      const arrive = (again: number | undefined) => {
        if (!this.#reachable()) return world.random.chance(0.9) ? fail() : undefined;
        const answer = act(faults);
        if (answer === FAILED) return fail();
        if (again !== undefined) return void world.after(again, () => arrive(undefined));
        if (lose === "reply" || fails) return;
        if (pauseMs !== undefined) host.pause(pauseMs);
        // An answer that comes after the caller gave up tells it nothing.
        const answeredAtMs = world.nowMs;
        host.after(tripMs() + replyDelayMs, () => {
          if (verb === "now" || verb === "term")
            host.slowestAnswerMs = Math.max(host.slowestAnswerMs, host.nowMs - answeredAtMs);
          if (!options?.signal?.aborted) resolve(answer);
        });
      };
      if (fails) fail();
      if (lose !== "request") world.at(host.nowMs + tripMs() + delayMs, () => arrive(resendMs));
    });
  }

  /** Nothing lands late here, but other processes run between any two calls, and a call can fail after it has acted. */
  #callNow<Answer>(verb: Call["verb"], key: string, act: Action<Answer>): Answer {
    const faults = this.#begin(verb, key);
    const { delayMs, replyDelayMs, lose, fails, pauseMs } = faults;
    this.#holdUp(delayMs);
    if (!this.#host.alive || !this.#reachable() || lose === "request") throw unavailable();
    const answer = act(faults);
    this.#holdUp(pauseMs ?? replyDelayMs);
    if (answer === FAILED || lose === "reply" || fails) throw unavailable();
    return answer;
  }

  #holdUp(ms: number | undefined): void {
    const { world } = this.#network;
    if (ms === undefined || world.heldUpUntilMs !== undefined) return;
    this.#host.pause(ms);
    world.holdUp(ms);
  }
}
