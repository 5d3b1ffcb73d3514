import { checkBoolean, checkInteger, checkName, checkOptions, checkSignal } from "../core/check.ts";
import { checkReading } from "../core/time.ts";
import { chosenNodes } from "../layout/node-choice.ts";
import { resolveLayout } from "../layout/presets.ts";
import { Lease } from "../lease/lease.ts";
import type { Owner } from "../lease/node-record.ts";
import { MAX_RESERVE_MS } from "../lease/reserve.ts";
import { mayCreate, openNamespace } from "../namespace/namespace.ts";
import type { Platform } from "../namespace/options.ts";
import { run } from "../records/steps.ts";
import { useStore } from "../stores/use.ts";
import type { GeneratorOptions, IdGenerator } from "./api.ts";
import { newCursor } from "./cursor.ts";
import { Generator } from "./generator.ts";
import { Minter } from "./minter.ts";
import { MINTING_OPTIONS, resolveMinting } from "./settings.ts";

export interface GeneratorPlatform extends Platform {
  readonly owner: Owner | null;
  /** How long an async call waits, where that is not `timeoutMs`, as it is for the opening. */
  readonly callTimeoutMs?: number;
}

export const GENERATOR_OPTIONS: readonly (keyof GeneratorOptions)[] = [
  ...(["store", "namespace", "create", "node", "reserveMs", "maxSkewMs", "signal"] as const),
  ...MINTING_OPTIONS,
];
const MAX_SKEW_MS = 86_400_000;

/** `openGenerator`, on any platform. */
export async function openGeneratorOn<Id extends bigint>(
  { runtime, openStore, owner, callTimeoutMs }: GeneratorPlatform,
  options: GeneratorOptions<Id>,
): Promise<IdGenerator<Id>> {
  checkOptions("openGenerator", options, GENERATOR_OPTIONS);
  const { namespace = "default", layout, create, node, reserveMs, maxSkewMs = 10_000 } = options;
  const minting = resolveMinting(options, runtime);
  const wait = { timeoutMs: minting.timeoutMs, signal: checkSignal(options.signal) };
  const asked = layout === undefined ? undefined : resolveLayout(layout);
  checkName("namespace", namespace);
  checkInteger("maxSkewMs", maxSkewMs, 0, MAX_SKEW_MS);
  if (reserveMs !== undefined) checkInteger("reserveMs", reserveMs, 1, MAX_RESERVE_MS);
  if (create !== undefined) checkBoolean("create", create);
  if (asked !== undefined) chosenNodes(asked, node);

  const { store, release } = await useStore(options.store, openStore);
  let lease: Lease | undefined;
  try {
    // Not retried: a store that cannot be reached at all is most often a wrong URL, and that should be said at once.
    const request = { namespace, shape: asked, create: mayCreate(create, store), reserveMs };
    const { meta, shape } = await run(openNamespace(request, runtime), store, runtime, wait);

    const settings = { ...minting, shape, timeoutMs: callTimeoutMs ?? minting.timeoutMs };
    const cursor = newCursor(shape);
    const minter = new Minter(settings, cursor);
    lease = new Lease(minter, {
      store,
      onClosed: release,
      runtime,
      namespace,
      meta: meta.record,
      timeline: shape,
      nodes: chosenNodes(shape, node),
      pinned: node !== undefined && chosenNodes(shape, node).size === 1,
      owner,
      reserveMs,
      clock: () => checkReading(settings.clock()),
      maxSkewMs: options.clock === undefined ? maxSkewMs : undefined,
      emit: settings.emit,
    });
    await lease.open(wait);
    return new Generator(settings, cursor, minter, lease) as IdGenerator as IdGenerator<Id>;
  } catch (error) {
    // A claim may have landed unseen. Handing it back must not delay the error.
    if (lease === undefined) await release();
    else void lease.close();
    throw error;
  }
}
