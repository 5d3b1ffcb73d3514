// The objects that users hold. They check arguments and shape results; the state is all in the client.
// Their calls are arrow functions, so that they work detached.
import { checkInteger } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { type CallOptions, signalOf } from "../core/wait.ts";
import type { Opening } from "../namespace/opening.ts";
import type { Counter, Sequence, SequenceRange, SequenceStatus } from "./api.ts";
import type { BlockBuffer } from "./block-buffer.ts";
import { closedError, type SequenceClient } from "./client.ts";
import type { Counts } from "./fetcher.ts";
import { checkScope } from "./keys.ts";
import { type Block, endOf } from "./series.ts";

/** What the handles of one sequence share. */
interface Shared {
  readonly name: string;
  /** As it was asked for. The store has the last word. */
  readonly strict: boolean;
  readonly counts: Counts;
  readonly opening: Opening<SequenceClient>;
  closed: boolean;
}

/** The counts that each call accepts. */
const COUNTS = {
  next: { min: 1, max: 1 },
  nextMany: { min: 0, max: 10_000_000 },
  nextRange: { min: 1, max: 1_000_000_000 },
};

function firstOf(blocks: Block[]): bigint {
  return (blocks[0] as Block).first;
}

class CounterHandle implements Counter {
  readonly #shared: Shared;
  readonly #scope: string | undefined;
  /** That of the sequence's own counter, once it has been used. A scope's may be evicted, and is looked up for each call. */
  #buffer: BlockBuffer | undefined;

  constructor(shared: Shared, scope: string | undefined) {
    this.#shared = shared;
    this.#scope = scope;
  }

  /** Only once it is open. */
  get step(): bigint {
    return (this.#shared.opening.result as SequenceClient).context.detector.series.step;
  }

  readonly tryNext = (): bigint | undefined => this.#buffer?.takeOne() ?? this.#tryDraw();

  readonly next = (options?: CallOptions): Promise<bigint> => {
    const value = options === undefined ? this.#buffer?.takeOne() : undefined;
    return value === undefined ? this.#draw("next", 1, options, firstOf) : Promise.resolve(value);
  };

  readonly nextMany = (count: number, options?: CallOptions): Promise<bigint[]> => {
    return this.#draw("nextMany", count, options, (blocks) => {
      const [values, { step }] = [new Array<bigint>(count), this];
      let index = 0;
      for (const block of blocks) {
        for (let value = block.first, end = index + block.count; index < end; value += step) values[index++] = value;
      }
      return values;
    });
  };

  readonly nextRange = (count: number, options?: CallOptions): Promise<SequenceRange> => {
    return this.#draw("nextRange", count, options, (blocks) => {
      const [first, { step }] = [firstOf(blocks), this];
      return { first, last: endOf({ first, count }, step) - step, step };
    });
  };

  #tryDraw(): bigint | undefined {
    const { name, opening, closed } = this.#shared;
    if (closed) throw closedError(name);
    const client = opening.result ?? opening.tryNow();
    const fetcher = client && this.#fetcherOf(client);
    return fetcher?.buffer.takeOne() ?? fetcher?.take(1)?.[0]?.first;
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
      const signal = signalOf(method, options);
      const { name, opening, closed } = this.#shared;
      if (closed) throw closedError(name);
      const client = opening.result;
      if (client === undefined) return opening.wait(signal).then(() => this.#draw(method, count, options, shape));
      if (method === "nextRange" && !client.context.detector.series.strict) {
        const message = `Sequence "${name}" is in block mode, where values need not be adjacent. Use nextMany, or a strict sequence.`;
        throw new GraupelError("SETTINGS_MISMATCH", message);
      }
      const fetcher = this.#fetcherOf(client);
      const blocks = fetcher.take(count);
      if (blocks === undefined) return fetcher.wait(count, signal, shape);
      const result = shape(blocks);
      const turned = fetcher.fetching ? client.probe?.overdue() : undefined;
      return turned?.then(() => result) ?? Promise.resolve(result);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #fetcherOf(client: SequenceClient) {
    const fetcher = client.fetcher(this.#scope);
    if (this.#scope === undefined) this.#buffer = fetcher.buffer;
    return fetcher;
  }
}

export class SequenceHandle extends CounterHandle implements Sequence {
  readonly #shared: Shared;

  constructor(shared: Shared) {
    super(shared, undefined);
    this.#shared = shared;
  }

  readonly ready = async (options?: CallOptions): Promise<void> => {
    await this.#shared.opening.wait(signalOf("ready", options));
    if (this.#shared.closed) throw closedError(this.#shared.name);
  };

  readonly scope = (scope: string): Counter => new CounterHandle(this.#shared, checkScope(scope));

  readonly status = (): SequenceStatus => {
    const { name, strict, counts, opening, closed } = this.#shared;
    const { fetching: _, ...shown } = counts;
    const client = opening.result;
    const detector = client?.context.detector;
    return {
      name,
      strict: detector?.series.strict ?? strict,
      closed,
      halted: Boolean(detector?.halted || detector?.owesHalt),
      inHand: closed ? 0 : (client?.own.buffer.count ?? 0),
      scopes: client?.scopes ?? 0,
      ...shown,
    };
  };

  readonly close = async (): Promise<void> => {
    const { name, opening } = this.#shared;
    this.#shared.closed = true;
    await Promise.all([opening.close(closedError(name)), opening.result?.close()]);
  };

  readonly [Symbol.asyncDispose]: () => Promise<void> = this.close;
}
