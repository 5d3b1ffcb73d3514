// `getGenerator`: a generator that stands in for the real one, and opens it when a call needs it.
import { checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { CallOptions } from "../core/wait.ts";
import { type Layout, layoutOf } from "../layout/layout.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { Lazy } from "../namespace/lazy.ts";
import { getShared, sharedOptionNames } from "../namespace/shared.ts";
import type { GeneratorStatus, IdGenerator, SharedGenerator, SharedGeneratorOptions } from "./api.ts";
import { GENERATOR_OPTIONS, type GeneratorPlatform, openGeneratorAtOnce, openGeneratorOn } from "./open.ts";

/** `getGenerator`, on any platform. */
export function getGeneratorOn(platform: GeneratorPlatform, options: SharedGeneratorOptions): SharedGenerator {
  checkOptions("getGenerator", options, sharedOptionNames(GENERATOR_OPTIONS));
  const shape = options.layout === undefined ? undefined : resolveLayout(options.layout);
  const onDemand = options.onDemand === true;
  return getShared({
    subject: "generator",
    options,
    canonical: { layout: shape && spellLayout(shape) },
    create(toOpen, onClose) {
      const lazy = new Lazy<IdGenerator>({
        runtime: platform.runtime,
        subject: "generator",
        open: (signal, onRetry) => openGeneratorOn({ ...platform, onRetry }, { ...toOpen(), signal }),
        openAtOnce: () => openGeneratorAtOnce(platform, toOpen()),
        mayBeAbandoned: onDemand,
        onClose,
      });
      return new LazyGenerator(lazy, shape && layoutOf(shape), onDemand);
    },
  });
}

/** The order of the fields is part of a layout. */
function spellLayout({ definition: { epoch, tickMs }, fields }: Shape): string {
  return `${fields.map(({ name, bits }) => `${name} ${bits}`).join(", ")}, in ${tickMs} ms ticks from ${epoch}`;
}

class LazyGenerator implements SharedGenerator {
  readonly #lazy: Lazy<IdGenerator>;
  readonly #layout: Layout | undefined;
  readonly #onDemand: boolean;

  constructor(lazy: Lazy<IdGenerator>, layout: Layout | undefined, onDemand: boolean) {
    this.#lazy = lazy;
    this.#layout = layout;
    this.#onDemand = onDemand;
  }

  get layout(): Layout {
    const layout = this.#layout ?? (this.#lazy.opened ?? this.#lazy.tryOpen())?.layout;
    if (layout !== undefined) return layout;
    throw this.#notOpen("Its layout is the store's, and so is not known: pass the option layout, or await ready().");
  }

  readonly ready = async (options?: CallOptions): Promise<void> => {
    await this.#lazy.whenOpen("ready", options);
  };

  readonly next = (): bigint => (this.#lazy.opened ?? this.#openNow()).next();

  readonly tryNext = (): bigint | undefined => (this.#lazy.opened ?? this.#lazy.tryOpen())?.tryNext();

  readonly nextString = (): string => (this.#lazy.opened ?? this.#openNow()).nextString();

  readonly nextNumber = (): number => (this.#lazy.opened ?? this.#openNow()).nextNumber();

  readonly nextMany = (count: number): bigint[] => (this.#lazy.opened ?? this.#openNow()).nextMany(count);

  readonly fill = <Target extends BigInt64Array | BigUint64Array>(target: Target): Target =>
    (this.#lazy.opened ?? this.#openNow()).fill(target);

  readonly nextAsync = (options?: CallOptions): Promise<bigint> =>
    this.#lazy.opened?.nextAsync(options) ??
    this.#lazy.whenOpen("nextAsync", options).then((ids) => ids.nextAsync(options));

  readonly nextManyAsync = (count: number, options?: CallOptions): Promise<bigint[]> =>
    this.#lazy.opened?.nextManyAsync(count, options) ??
    this.#lazy.whenOpen("nextManyAsync", options).then((ids) => ids.nextManyAsync(count, options));

  readonly status = (): GeneratorStatus => {
    const { opened, closed } = this.#lazy;
    if (opened !== undefined) return opened.status();
    const { code: reason, message } = closed ? this.#lazy.closedError() : this.#notOpen();
    return {
      ...{ ready: false, reason, message, node: -1, closed, onShortGrants: this.#onDemand, lagMs: 0, grantLeftMs: 0 },
      ...{ minted: 0, stalls: 0, rollbacks: 0, claims: 0, renewals: 0, shortGrants: 0, renewalFailures: 0 },
    };
  };

  readonly close = (): Promise<void> => this.#lazy.close();

  readonly [Symbol.asyncDispose]: () => Promise<void> = this.close;

  #openNow(): IdGenerator {
    const ids = this.#lazy.tryOpen();
    if (ids === undefined) throw this.#notOpen();
    return ids;
  }

  #notOpen(remedy = "Await its ready() at start-up, or mint with nextAsync(), which opens it."): GraupelError {
    const { failure } = this.#lazy;
    const lastAttempt = failure ? ` The last attempt failed: ${failure.message}` : "";
    return new GraupelError("GRANT_EXPIRED", `This generator is not open yet. ${remedy}${lastAttempt}`, {
      cause: failure,
      retryAfterMs: failure?.retryAfterMs,
    });
  }
}
