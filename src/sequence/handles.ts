// The objects that users hold. They check arguments and shape results; the state is all in the client.
// Their calls are arrow functions, so that they work detached.
import { checkInteger, checkOptions, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { aborted, type CallOptions } from "../core/wait.ts";
import type { Counter, Sequence, SequenceRange, SequenceStatus } from "./api.ts";
import type { BlockBuffer } from "./block-buffer.ts";
import type { SequenceClient } from "./client.ts";
import { checkScope } from "./keys.ts";
import { type Block, endOf } from "./series.ts";

/** The counts that each call accepts. */
const COUNTS = {
  next: { min: 1, max: 1 },
  nextMany: { min: 0, max: 10_000_000 },
  nextRange: { min: 1, max: 1_000_000_000 },
};
const CALL_OPTIONS = ["signal"];

function firstOf(blocks: Block[]): bigint {
  return (blocks[0] as Block).first;
}

class CounterHandle implements Counter {
  readonly #client: SequenceClient;
  readonly #scope: string | undefined;
  readonly #step: bigint;
  /** That of the sequence's own counter. A scope's may be evicted, and is looked up for each call. */
  readonly #buffer: BlockBuffer | undefined;

  constructor(client: SequenceClient, scope: string | undefined) {
    this.#client = client;
    this.#scope = scope;
    this.#step = client.context.detector.series.step;
    this.#buffer = scope === undefined ? client.own.buffer : undefined;
  }

  readonly tryNext = (): bigint | undefined => this.#buffer?.takeOne() ?? this.#tryDraw();

  readonly next = (options?: CallOptions): Promise<bigint> => {
    const value = options === undefined ? this.#buffer?.takeOne() : undefined;
    return value === undefined ? this.#draw("next", 1, options, firstOf) : Promise.resolve(value);
  };

  readonly nextMany = (count: number, options?: CallOptions): Promise<bigint[]> => {
    return this.#draw("nextMany", count, options, (blocks) => {
      const values = new Array<bigint>(count);
      let index = 0;
      for (const block of blocks) {
        for (let value = block.first, end = index + block.count; index < end; value += this.#step) {
          values[index++] = value;
        }
      }
      return values;
    });
  };

  readonly nextRange = (count: number, options?: CallOptions): Promise<SequenceRange> => {
    const { id, detector } = this.#client.context;
    if (!detector.series.strict) {
      const message = `Sequence "${id.name}" is in block mode, where values need not be adjacent. Use nextMany, or a strict sequence.`;
      return Promise.reject(new GraupelError("SETTINGS_MISMATCH", message));
    }
    const step = this.#step;
    return this.#draw("nextRange", count, options, (blocks) => {
      const first = firstOf(blocks);
      return { first, last: endOf({ first, count }, step) - step, step };
    });
  };

  #tryDraw(): bigint | undefined {
    const fetcher = this.#client.fetcher(this.#scope);
    return fetcher.buffer.takeOne() ?? fetcher.take(1)?.[0]?.first;
  }

  /** Not `async`: callers that a swap has served must resume in time to join the next. */
  #draw<Result>(
    method: keyof typeof COUNTS,
    count: number,
    options: CallOptions | undefined,
    shape: (blocks: Block[]) => Result,
  ): Promise<Result> {
    try {
      checkInteger("count", count, COUNTS[method].min, COUNTS[method].max);
      const signal =
        options === undefined ? undefined : checkSignal(checkOptions(method, options, CALL_OPTIONS).signal);
      if (signal?.aborted) throw aborted(signal);
      const fetcher = this.#client.fetcher(this.#scope);
      const blocks = fetcher.take(count);
      if (blocks === undefined) return fetcher.wait(count, signal, shape);
      const result = shape(blocks);
      const turned = fetcher.fetching ? this.#client.probe?.overdue() : undefined;
      return turned?.then(() => result) ?? Promise.resolve(result);
    } catch (error) {
      return Promise.reject(error);
    }
  }
}

export class SequenceHandle extends CounterHandle implements Sequence {
  readonly #client: SequenceClient;

  constructor(client: SequenceClient) {
    super(client, undefined);
    this.#client = client;
  }

  /** For the sidecar. */
  get step(): bigint {
    return this.#client.context.detector.series.step;
  }

  readonly scope = (scope: string): Counter => new CounterHandle(this.#client, checkScope(scope));

  readonly status = (): SequenceStatus => this.#client.status();

  readonly close = (): Promise<void> => this.#client.close();

  readonly [Symbol.asyncDispose]: () => Promise<void> = this.close;
}
