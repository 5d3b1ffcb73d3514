import { checkBoolean, checkInteger, checkOptions, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { afterSnapshot } from "../core/snapshot.ts";
import { checkReading } from "../core/time.ts";
import { chosenNodes } from "../layout/node-choice.ts";
import { type NodeSet, within } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { unreadableReporter } from "../lease/events.ts";
import { GrantClock } from "../lease/grant-clock.ts";
import { Lease } from "../lease/lease.ts";
import type { Owner } from "../lease/node-record.ts";
import { OnDemand } from "../lease/on-demand.ts";
import { MAX_RESERVE_MS } from "../lease/reserve.ts";
import { DEFAULT_MAX_SKEW_MS } from "../namespace/clock-skew.ts";
import { checkTarget, Opener, type Target } from "../namespace/opener.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import { NamespaceView } from "../namespace/view.ts";
import { runSync, syncCallsOf } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import type { StoreInUse } from "../stores/use.ts";
import type { GeneratorOptions } from "./api.ts";
import { newCursor } from "./cursor.ts";
import { Generator } from "./generator.ts";
import { Minter } from "./minter.ts";
import { MINTING_OPTIONS, resolveMinting } from "./settings.ts";

export interface GeneratorPlatform extends Platform {
  readonly owner: Owner | null;
  /** The file or memory store that a URL names, if it names one. */
  readonly openEmbeddedStore?: (url: string) => Store | undefined;
  /** The default of `maxRollbackWaitMs`, for a generator that is not pinned. */
  readonly maxRollbackWaitMs?: number;
}

const GRANT_OPTIONS = ["node", "onDemand", "reserveMs", "maxLagMs", "maxRollbackWaitMs", "maxSkewMs"] as const;
export const GENERATOR_OPTIONS: readonly (keyof GeneratorOptions)[] = [
  ...new Set([...NAMESPACE_OPTIONS, ...GRANT_OPTIONS, ...MINTING_OPTIONS]),
];
const DAY_MS = 86_400_000;
const MAX_LAG_MS = 30 * DAY_MS;

/** `openGenerator`, on any platform. */
export async function openGeneratorOn(platform: GeneratorPlatform, options: GeneratorOptions): Promise<Generator> {
  const opening = new Opening(platform, options);
  const opener = await Opener.start(platform, options);
  let source: Lease | OnDemand | undefined;
  try {
    const parts = opening.assemble(opener, await opener.run(() => opening.openNamespace(opener.target)));
    source = parts.source;
    await source.open(opener);
    return parts.toGenerator();
  } catch (error) {
    // A claim may have landed unseen. Handing it back must not delay the error.
    if (source === undefined) await opener.release();
    else void source.close();
    throw error;
  }
}

/** One try of `openGeneratorOn`, without waiting. It returns `undefined` unless the store is a file or memory store. */
export function openGeneratorAtOnce(platform: GeneratorPlatform, options: GeneratorOptions): Generator | undefined {
  const opening = new Opening(platform, options);
  const { store: given } = options;
  if (!given) throw invalid("store", given, "a URL, a path or a Store (is its environment variable set?)");
  const store = typeof given === "string" ? platform.openEmbeddedStore?.(given) : given;
  const sync = store && syncCallsOf(store);
  if (store === undefined || sync === undefined) return undefined;

  const target = checkTarget(options)(store);
  const release = async () => (store === given ? undefined : store.close());
  const { source, toGenerator } = opening.assemble({ store, release }, runSync(opening.openNamespace(target), sync));
  if (source.refresh()) return toGenerator();
  const { failure } = source;
  void source.close();
  throw failure;
}

/** The steps that both ways of opening share. Making one checks the options. */
class Opening {
  readonly #platform: GeneratorPlatform;
  readonly #options: GeneratorOptions;
  readonly #minting: ReturnType<typeof resolveMinting>;
  readonly #grants: ReturnType<typeof resolveGrants>;
  readonly #shape: Shape | undefined;

  constructor(platform: GeneratorPlatform, options: GeneratorOptions) {
    this.#platform = platform;
    this.#options = checkOptions("openGenerator", options, GENERATOR_OPTIONS);
    this.#minting = resolveMinting(options, platform.runtime);
    this.#grants = resolveGrants(options);
    this.#shape = options.layout === undefined ? undefined : resolveLayout(options.layout);
    if (this.#shape !== undefined) chosenNodes(this.#shape, options.node);
  }

  openNamespace(target: Target): Steps<NamespaceView> {
    const [{ reserveMs, maxSkewMs }, { runtime, emit }] = [this.#grants, this.#minting];
    return NamespaceView.open({ ...target, shape: this.#shape, reserveMs }, { runtime, emit, maxSkewMs });
  }

  /** The source of grants, which has none yet, and how to make the generator once it has. */
  assemble({ store, release }: StoreInUse, namespace: NamespaceView) {
    const [platform, options, minting] = [this.#platform, this.#options, this.#minting];
    const { runtime, owner, callTimeoutMs } = platform;
    const { onDemand, reserveMs, maxLagMs, maxRollbackWaitMs, maxSkewMs } = this.#grants;
    const { shape } = namespace;
    const nodes = chosenNodes(shape, options.node);
    const pinned = countLeasable(nodes, namespace) === 1;
    if (pinned && maxRollbackWaitMs !== undefined) {
      throw contradiction("maxRollbackWaitMs needs another node to go on from, and this generator can use only one.");
    }

    const settings = {
      ...minting,
      shape,
      pinned,
      onDemand,
      timeoutMs: callTimeoutMs ?? minting.timeoutMs,
      maxRollbackWaitMs:
        maxRollbackWaitMs ?? (pinned ? undefined : platform.maxRollbackWaitMs) ?? minting.maxRollbackWaitMs,
    };
    const cursor = newCursor(shape);
    const holder = new Minter(settings, cursor);
    const { emit } = settings;
    const compared = options.clock === undefined && store.now !== undefined;
    const reference = compared ? { storeClock: namespace.storeClock, maxSkewMs, emit } : undefined;
    const context = {
      ...{ runtime, store, namespace, holder, nodes, owner, maxLagMs, emit },
      clock: new GrantClock(() => checkReading(settings.clock()), runtime, reference),
      maxAheadMs: settings.maxRollbackMs,
      reportUnreadable: unreadableReporter(emit),
      onClosed: release,
    };
    const source = onDemand
      ? new OnDemand(context, settings.timeoutMs)
      : new Lease(context, { reserveMs, pinned: options.node !== undefined && nodes.size === 1 });
    afterSnapshot(() => source.forget());
    return { source, toGenerator: () => new Generator(settings, cursor, holder, source) };
  }
}

function resolveGrants(options: GeneratorOptions) {
  const { onDemand = false, maxSkewMs = DEFAULT_MAX_SKEW_MS } = options;
  const duration = (name: "reserveMs" | "maxLagMs" | "maxRollbackWaitMs", min: number, max: number) =>
    options[name] === undefined ? undefined : checkInteger(name, options[name], min, max);
  const reserveMs = duration("reserveMs", 1, MAX_RESERVE_MS);
  if (checkBoolean("onDemand", onDemand) && reserveMs !== undefined) {
    throw contradiction("onDemand holds no node, so it has no reserveMs. Use maxLagMs for how long a grant lasts.");
  }
  return {
    onDemand,
    reserveMs,
    maxLagMs: duration("maxLagMs", 0, MAX_LAG_MS),
    maxRollbackWaitMs: duration("maxRollbackWaitMs", 0, DAY_MS),
    maxSkewMs: checkInteger("maxSkewMs", maxSkewMs, 0, DAY_MS),
  };
}

/** @throws `INVALID_NODE` if none of them is. */
function countLeasable(nodes: NodeSet, { name, meta: { leasable } }: NamespaceView): number {
  const { size } = within(nodes, leasable);
  if (size > 0) return size;
  throw new GraupelError(
    "INVALID_NODE",
    `Namespace "${name}" leases nodes ${leasable.first} to ${leasable.last}, not node ${nodes.at(0)}. The rest are kept for backfill or for other generators.`,
  );
}

function contradiction(message: string): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", message);
}
