import type { Sequence, SequenceEvent, SequenceOptions } from "../../src/sequence/api.ts";
import { counterKey } from "../../src/sequence/keys.ts";
import { openSequenceOn } from "../../src/sequence/open.ts";
import { Client, type Scenario } from "../client.ts";
import { STORE_URL } from "../cluster.ts";
import { NAMESPACE } from "../database.ts";
import type { Checker, Series } from "./checker.ts";

export interface SeedConfig {
  readonly series: Series;
  /** Whether the values can run out during the run. */
  readonly tight: boolean;
  /** `undefined` is the sequence's own counter. */
  readonly scopes: readonly (string | undefined)[];
  readonly churn: number;
  /** A loss that shows no new term and no new identity, and for which nobody fences. */
  readonly unseen: "snapshot" | "wipe" | undefined;
  readonly afterFailover: SequenceOptions["afterFailover"];
}

export const SEQUENCE: { readonly namespace: string; readonly name: string } = { namespace: NAMESPACE, name: "s" };

const MAX_BLOCK = 8;

/** An application that draws from one sequence in every way there is. */
export class DrawingClient extends Client<Sequence> {
  /** Whether it has drawn after a swap that came after the faults ended. */
  recovered = false;
  readonly #seedConfig: SeedConfig;
  readonly #checker: Checker;
  readonly #timeoutMs: number;

  constructor(scenario: Scenario, seedConfig: SeedConfig, checker: Checker) {
    super(scenario, seedConfig.churn);
    this.#seedConfig = seedConfig;
    this.#checker = checker;
    this.#timeoutMs = scenario.cluster.world.random.pick([0, 100, 1000, 3000]);
  }

  protected open(signal: AbortSignal | undefined): Promise<Sequence> {
    const { random } = this.scenario.cluster.world;
    const { series } = this.#seedConfig;
    return openSequenceOn(this.process.platform, {
      ...SEQUENCE,
      ...series,
      store: STORE_URL,
      blockSize: series.strict ? undefined : random.pick([1, 3, { min: 2, max: MAX_BLOCK }]),
      afterFailover: this.#seedConfig.afterFailover,
      maxScopes: random.integer(1, 3),
      timeoutMs: this.#timeoutMs,
      signal,
      onEvent: (event) => this.#onEvent(event),
    });
  }

  protected takeTurn(sequence: Sequence): void {
    const { cluster, injector } = this.scenario;
    const { random } = cluster.world;
    // After the storm it asks for more than it can hold, so that it must go to the store.
    if (!injector.active) this.#draw(sequence, "many", 2 * MAX_BLOCK);
    for (let left = injector.active ? random.pick([1, 1, 3]) : 0; left > 0; left--) {
      this.#draw(sequence, random.pick(["next", "next", "many", "other"]), random.integer(1, 4));
    }
  }

  protected expects(code: string): boolean {
    const { injector } = this.scenario;
    if (code === "COUNTER_EXHAUSTED") return this.#seedConfig.tight;
    if (code === "NOT_INITIALIZED") return this.#seedConfig.unseen === "wipe";
    if (code === "CLOCK_SKEW") return injector.affectsClocks;
    // Calls pile up during a start wait.
    if ((code === "STORE_UNAVAILABLE" || code === "OVERLOADED") && this.#seedConfig.unseen !== undefined) return true;
    if (code === "STORE_FORGOT") return this.#mayHaveSeenLoss();
    // On a healthy store, only a caller with no patience may be outrun by others.
    if (code === "OVERLOADED" && this.#timeoutMs <= 100) return true;
    return (code === "STORE_UNAVAILABLE" || code === "OVERLOADED") && injector.faults.size > 0;
  }

  #mayHaveSeenLoss(): boolean {
    const { brokeContract, readWhatVanished, lossyFailovers } = this.scenario.cluster.database;
    return (
      brokeContract || readWhatVanished || (lossyFailovers > 0 && typeof this.#seedConfig.afterFailover !== "object")
    );
  }

  #draw(sequence: Sequence, kind: "next" | "many" | "other", count: number): void {
    const { cluster, injector } = this.scenario;
    const { world } = cluster;
    const { host, closed: wasClosed } = this;
    const scope = world.random.pick(this.#seedConfig.scopes);
    const counter = scope === undefined ? sequence : sequence.scope(scope);
    const check = this.#checker.begin(host, counterKey(SEQUENCE, scope));
    const received = (values: bigint[], asked: number) => {
      check(values);
      if (wasClosed) world.fail("grant", `${host.name} drew after close()`);
      if (values.length !== asked) world.fail("value", `${host.name} asked for ${asked} and got ${values.length}`);
      this.recovered = (this.#checker.acknowledgedAtMs.get(host) ?? 0) >= injector.endMs;
    };

    if (kind === "next") {
      this.call(
        (signal) => counter.next(signal && { signal }),
        (value) => received([value], 1),
      );
    } else if (kind === "many") {
      this.call(
        (signal) => counter.nextMany(count, { signal }),
        (values) => received(values, count),
      );
    } else if (this.#seedConfig.series.strict) {
      this.call(
        (signal) => counter.nextRange(count, { signal }),
        ({ first, last, step }) => {
          const values: bigint[] = [];
          for (let value = first; value <= last; value += step) values.push(value);
          received(values, count);
        },
      );
    } else {
      try {
        const value = counter.tryNext();
        if (value !== undefined) received([value], 1);
      } catch (error) {
        this.refused(error);
      }
    }
  }

  #onEvent({ type, message }: SequenceEvent): void {
    const { cluster, injector } = this.scenario;
    const { world } = cluster;
    world.count(`event ${type}`);
    world.log?.(this.host.name, `${type}: ${message}`, "events");
    const causes = { "counter-low": this.#seedConfig.tight, "store-forgot": this.#mayHaveSeenLoss() };
    const isTrue =
      type === "counter-low" || type === "store-forgot"
        ? causes[type]
        : injector.faults.size > 0 || this.#seedConfig.unseen !== undefined;
    if (!isTrue) world.fail("false-alarm", `${this.host.name} reported without cause: ${message}`);
  }
}
