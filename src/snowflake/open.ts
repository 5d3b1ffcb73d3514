// Makes a generator that gets its grants from a store. It touches nothing until a call needs it to be open.
import { checkBoolean, checkInteger, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { afterSnapshot } from "../core/snapshot.ts";
import { checkReading } from "../core/time.ts";
import { chosenNodes } from "../layout/node-choice.ts";
import { type NodeSet, within } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { unreadableReporter } from "../lease/alarms.ts";
import { GrantClock } from "../lease/grant-clock.ts";
import { Lease } from "../lease/lease.ts";
import type { Owner } from "../lease/node-record.ts";
import { OnDemand } from "../lease/on-demand.ts";
import { MAX_RESERVE_MS } from "../lease/reserve.ts";
import { Opening, opened } from "../namespace/opening.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import { getShared, sharedOptionNames } from "../namespace/shared.ts";
import { DEFAULT_MAX_SKEW_MS } from "../namespace/store-clock.ts";
import { NamespaceView } from "../namespace/view.ts";
import type { StoreInUse } from "../stores/use.ts";
import type { GeneratorOptions, SharedGeneratorOptions } from "./api.ts";
import { type Parts, partsWithoutSource, SnowflakeGenerator } from "./generator.ts";
import { MINTING_OPTIONS, resolveMinting } from "./settings.ts";

export interface GeneratorPlatform extends Platform {
  readonly owner: Owner | null;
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
export async function openGeneratorOn(
  platform: GeneratorPlatform,
  options: GeneratorOptions,
): Promise<SnowflakeGenerator> {
  checkOptions("openGenerator", options, GENERATOR_OPTIONS);
  return opened(
    newGenerator(platform, () => options),
    options.signal,
  );
}

/** `getGenerator`, on any platform. */
export function getGeneratorOn(platform: GeneratorPlatform, options: SharedGeneratorOptions): SnowflakeGenerator {
  checkOptions("getGenerator", options, sharedOptionNames(GENERATOR_OPTIONS));
  const layout = options.layout === undefined ? undefined : spellLayout(resolveLayout(options.layout));
  const create = (latest: () => GeneratorOptions, onClose: () => void) => newGenerator(platform, latest, onClose);
  return getShared({ subject: "generator", options, canonical: { layout }, create });
}

/** `onClose` is given for one that is shared. */
function newGenerator(
  platform: GeneratorPlatform,
  latest: () => GeneratorOptions,
  onClose?: () => void,
): SnowflakeGenerator {
  const options = latest();
  const settings = resolveSettings(platform, options);
  const { runtime, emit, reserveMs, maxSkewMs, onDemand } = settings;
  const shape = options.layout === undefined ? undefined : resolveLayout(options.layout);
  const opening = new Opening<Parts>(platform, {
    options: latest,
    openNamespace(target) {
      if (shape !== undefined) chosenNodes(shape, options.node);
      return NamespaceView.open({ ...target, shape, reserveMs }, { runtime, emit, maxSkewMs });
    },
    begin(store, namespace) {
      const parts = assemble(platform, options, settings, store, namespace);
      return {
        *open() {
          yield* parts.source.open();
          return parts;
        },
        // A claim may have landed unseen. Handing it back must not delay the error.
        undo: () => void parts.source.close(),
      };
    },
    mayBeAbandoned: onDemand && onClose !== undefined,
    onClose,
  });
  // Until it is open it mints nothing, so any layout will do.
  const parts = partsWithoutSource({ ...settings, shape: shape ?? resolveLayout("default") });
  return new SnowflakeGenerator(parts, opening, shape !== undefined);
}

/** What the generator mints with, once its namespace has told the layout. The source has no grant yet. */
function assemble(
  { runtime, owner, maxRollbackWaitMs: usualWaitMs }: GeneratorPlatform,
  options: GeneratorOptions,
  resolved: ReturnType<typeof resolveSettings>,
  { store, release }: StoreInUse,
  namespace: NamespaceView,
) {
  const { onDemand, reserveMs, maxLagMs, maxSkewMs, emit } = resolved;
  const { shape } = namespace;
  const nodes = chosenNodes(shape, options.node);
  const pinned = countLeasable(nodes, namespace) === 1;
  if (pinned && options.maxRollbackWaitMs !== undefined) {
    throw contradiction("maxRollbackWaitMs needs another node to go on from, and this generator can use only one.");
  }
  const waitMs = options.maxRollbackWaitMs ?? (pinned ? undefined : usualWaitMs) ?? resolved.maxRollbackWaitMs;
  const parts = partsWithoutSource({ ...resolved, shape, pinned, maxRollbackWaitMs: waitMs });

  const compared = options.clock === undefined && store.now !== undefined;
  const reference = compared ? { storeClock: namespace.storeClock, maxSkewMs, emit } : undefined;
  const context = {
    ...{ runtime, store, namespace, nodes, owner, maxLagMs, emit },
    holder: parts.minter,
    clock: new GrantClock(() => checkReading(resolved.clock()), runtime, reference),
    maxAheadMs: resolved.maxRollbackMs,
    reportUnreadable: unreadableReporter(emit),
    onClosed: release,
  };
  const source = onDemand
    ? new OnDemand(context, resolved.timeoutMs)
    : new Lease(context, { reserveMs, pinned: options.node !== undefined && nodes.size === 1 });
  afterSnapshot(() => source.forget());
  return { ...parts, source, namespace };
}

function resolveSettings({ runtime, callTimeoutMs }: GeneratorPlatform, options: GeneratorOptions) {
  const minting = resolveMinting(options, runtime);
  const { onDemand = false, maxSkewMs = DEFAULT_MAX_SKEW_MS } = options;
  const duration = (name: "reserveMs" | "maxLagMs" | "maxRollbackWaitMs", min: number, max: number) =>
    options[name] === undefined ? undefined : checkInteger(name, options[name], min, max);
  const reserveMs = duration("reserveMs", 1, MAX_RESERVE_MS);
  if (checkBoolean("onDemand", onDemand) && reserveMs !== undefined) {
    throw contradiction("onDemand holds no node, so it has no reserveMs. Use maxLagMs for how long a grant lasts.");
  }
  return {
    ...minting,
    onDemand,
    reserveMs,
    timeoutMs: callTimeoutMs ?? minting.timeoutMs,
    maxLagMs: duration("maxLagMs", 0, MAX_LAG_MS),
    maxRollbackWaitMs: duration("maxRollbackWaitMs", 0, DAY_MS) ?? minting.maxRollbackWaitMs,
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

/** The order of the fields is part of a layout. */
function spellLayout({ definition: { epoch, tickMs }, fields }: Shape): string {
  return `${fields.map(({ name, bits }) => `${name} ${bits}`).join(", ")}, in ${tickMs} ms ticks from ${epoch}`;
}

function contradiction(message: string): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", message);
}
