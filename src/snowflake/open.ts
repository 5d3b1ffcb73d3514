import { checkInteger, checkOptions } from "../core/check.ts";
import { checkReading } from "../core/time.ts";
import { chosenNodes } from "../layout/node-choice.ts";
import { resolveLayout } from "../layout/presets.ts";
import { Lease } from "../lease/lease.ts";
import type { Owner } from "../lease/node-record.ts";
import { MAX_RESERVE_MS } from "../lease/reserve.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { Opener } from "../namespace/opener.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import type { GeneratorOptions } from "./api.ts";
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
  ...new Set([...NAMESPACE_OPTIONS, "node", "reserveMs", "maxSkewMs", ...MINTING_OPTIONS] as const),
];
const MAX_SKEW_MS = 86_400_000;

/** `openGenerator`, on any platform. */
export async function openGeneratorOn(platform: GeneratorPlatform, options: GeneratorOptions): Promise<Generator> {
  checkOptions("openGenerator", options, GENERATOR_OPTIONS);
  const { runtime, owner, callTimeoutMs } = platform;
  const { layout, node, reserveMs, maxSkewMs = 10_000 } = options;
  const minting = resolveMinting(options, runtime);

  const asked = layout === undefined ? undefined : resolveLayout(layout);

  checkInteger("maxSkewMs", maxSkewMs, 0, MAX_SKEW_MS);
  if (reserveMs !== undefined) checkInteger("reserveMs", reserveMs, 1, MAX_RESERVE_MS);

  if (asked !== undefined) chosenNodes(asked, node);

  const opener = await Opener.start(platform, options);
  const { store, release, namespace, create } = opener;
  let lease: Lease | undefined;
  try {
    const { meta, shape } = await opener.run(() =>
      openNamespace({ namespace, shape: asked, create, reserveMs }, runtime),
    );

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
    await lease.open(opener);
    return new Generator(settings, cursor, minter, lease);
  } catch (error) {
    // A claim may have landed unseen. Handing it back must not delay the error.
    if (lease === undefined) await release();
    else void lease.close();
    throw error;
  }
}
