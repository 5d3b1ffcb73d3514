import { checkBoolean, checkInteger, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { checkReading } from "../core/time.ts";
import { chosenNodes } from "../layout/node-choice.ts";
import { type NodeSet, within } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import { CheckedClock } from "../lease/checked-clock.ts";
import { unreadableReporter } from "../lease/events.ts";
import { Lease } from "../lease/lease.ts";
import type { Owner } from "../lease/node-record.ts";
import { OnDemand } from "../lease/on-demand.ts";
import { MAX_RESERVE_MS } from "../lease/reserve.ts";
import { Opener } from "../namespace/opener.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import { NamespaceView } from "../namespace/view.ts";
import type { GeneratorOptions } from "./api.ts";
import { newCursor } from "./cursor.ts";
import { Generator } from "./generator.ts";
import { Minter } from "./minter.ts";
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
export async function openGeneratorOn(platform: GeneratorPlatform, options: GeneratorOptions): Promise<Generator> {
  checkOptions("openGenerator", options, GENERATOR_OPTIONS);
  const { runtime, owner, callTimeoutMs } = platform;
  const minting = resolveMinting(options, runtime);
  const { onDemand, reserveMs, maxLagMs, maxRollbackWaitMs, maxSkewMs } = resolveGrants(options);
  const asked = options.layout === undefined ? undefined : resolveLayout(options.layout);
  if (asked !== undefined) chosenNodes(asked, options.node);

  const opener = await Opener.start(platform, options);
  const { store, release, create } = opener;
  let source: Lease | OnDemand | undefined;
  try {
    const request = { namespace: opener.namespace, shape: asked, create, reserveMs };
    const namespace = await opener.run(() => NamespaceView.open(request, { runtime, emit: minting.emit }));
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
    const context = {
      ...{ runtime, store, namespace, holder, nodes, owner, maxLagMs, emit },
      clock: new CheckedClock(() => checkReading(settings.clock()), runtime, options.clock ? undefined : maxSkewMs),
      maxAheadMs: settings.maxRollbackMs,
      reportUnreadable: unreadableReporter(emit),
      onClosed: release,
    };
    source = onDemand
      ? new OnDemand(context, settings.timeoutMs)
      : new Lease(context, { reserveMs, pinned: options.node !== undefined && nodes.size === 1 });
    await source.open(opener);
    return new Generator(settings, cursor, holder, source);
  } catch (error) {
    // A claim may have landed unseen. Handing it back must not delay the error.
    if (source === undefined) await release();
    else void source.close();
    throw error;
  }
}

function resolveGrants(options: GeneratorOptions) {
  const { onDemand = false, maxSkewMs = 10_000 } = options;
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
