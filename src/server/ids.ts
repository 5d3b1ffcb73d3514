// New IDs as text, without ever blocking the thread that serves everyone.
import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import { withDeadline } from "../core/wait.ts";
import { FORMAT_NAMES, findMaker, PREFIXED_NAMES } from "../formats/registry.ts";
import type { SnowflakeGenerator } from "../snowflake/generator.ts";
import { MAX_COUNT, MAX_SMALL_COUNT, MAX_WAIT_MS } from "./limits.ts";
import type { Batch } from "./listing.ts";
import { andThen } from "./maybe-async.ts";

/** A count as either protocol carries it: digits, or a number in JSON. */
export function parseCount(count: unknown, max: number = MAX_COUNT): number {
  const value = typeof count === "string" && /^\d+$/.test(count) ? Number(count) : count;
  if (typeof value === "number" && Number.isInteger(value) && value >= 1 && value <= max) return value;
  const code = typeof value === "number" && value > max ? "LIMIT_EXCEEDED" : "INVALID_ARGUMENT";
  throw invalid("count", value, `a whole number from 1 to ${max}`, code);
}

/**
 * Each call answers on the spot if it can, and with a promise only when it has to wait for a later tick. A clock that
 * stepped back and a grant that ran out are thrown at once: the caller does better to ask another server than to wait.
 */
export class Ids {
  /** How many have been handed out in each format that needs no generator. The generator counts its own. */
  readonly made: Map<string, number> = new Map();
  readonly #generator: SnowflakeGenerator;
  /** While calls wait for a tick, later ones go behind them, or a busy connection could take every tick first. */
  #waiting = 0;
  readonly #idsPerTick: number;
  /** Resolves when the last batch that is longer than a tick has ended. */
  #longBatches = Promise.resolve();

  readonly #firstOrigin: string | undefined;

  constructor(generator: SnowflakeGenerator) {
    this.#generator = generator;
    this.#firstOrigin = generator.origin;
    this.#idsPerTick = (generator.layout.idsPerSecond * generator.layout.tickMs) / 1000;
  }

  /** The value of `ORIGIN_HEADER`. The store wrote its parts, so they are escaped. */
  get origins(): string {
    return [this.#firstOrigin, this.#generator.origin].flatMap((origin) => (origin ? encodeURI(origin) : [])).join(" ");
  }

  /** One Snowflake ID. */
  next(): string | Promise<string> {
    return this.#tryNext() ?? this.#waitFor(1).then(([id]) => `${id}`);
  }

  nextMany(count: number, format: unknown = "snowflake", prefix?: unknown): Batch | Promise<Batch> {
    if (prefix !== undefined && !findMaker(format)?.takesPrefix) {
      throw new GraupelError("INVALID_ARGUMENT", `A prefix goes with the format ${PREFIXED_NAMES}.`);
    }
    if (format === "snowflake") return this.#snowflakes(count);
    if (format === "base32") {
      const { toBase32 } = this.#generator.layout;
      return andThen<Batch, Batch>(this.#snowflakes(count), (ids) => ids.splice(0).map((id) => toBase32(id)));
    }
    const maker = findMaker(format);
    if (maker === undefined) throw invalid("format", format, `one of ${FORMAT_NAMES.join(", ")}`);
    const ids: string[] = [];
    while (ids.length < count) ids.push(maker.make(prefix as string | undefined));
    this.made.set(maker.name, (this.made.get(maker.name) ?? 0) + count);
    return ids;
  }

  #snowflakes(count: number): Batch | Promise<Batch> {
    const ids: Batch = [];
    while (ids.length < count) {
      const id = this.#tryNext();
      if (id === undefined)
        return this.#waitFor(count - ids.length).then((rest) => ids.splice(0).concat(rest.splice(0)));
      ids.push(id);
    }
    return ids;
  }

  #tryNext(): string | undefined {
    return this.#waiting > 0 ? undefined : this.#generator.nextStringUnlessFull();
  }

  async #waitFor(count: number): Promise<bigint[]> {
    const long = count > Math.max(MAX_SMALL_COUNT, this.#idsPerTick);
    this.#waiting++;
    try {
      return await (long ? this.#afterOthers(count) : this.#generator.nextManyAsync(count));
    } catch (error) {
      throw (error as GraupelError).code === "SEQUENCE_EXHAUSTED" ? this.#tooSlow() : error;
    } finally {
      this.#waiting--;
    }
  }

  /** Batches that span ticks go one at a time. Side by side, all would be held half made, and end late. */
  #afterOthers(count: number): Promise<bigint[]> {
    return withDeadline(systemRuntime, { timeoutMs: MAX_WAIT_MS, timedOut: this.#tooSlow }, (signal) => {
      const ids = this.#longBatches.then(() => this.#generator.nextManyAsync(count, { signal }));
      this.#longBatches = ids.then(ignore, ignore);
      return ids;
    });
  }

  readonly #tooSlow = (): GraupelError =>
    new GraupelError(
      "OVERLOADED",
      `The call waited ${showDuration(MAX_WAIT_MS)} for its turn at a node that mints ${this.#generator.layout.idsPerSecond} IDs a second at most. Ask for fewer, or run more servers.`,
    );
}

function ignore(): void {}
