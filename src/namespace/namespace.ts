// Reading a namespace with its layout, and creating one.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf } from "../core/show.ts";
import { defaultRanges, defaultSpare } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import { type LayoutDefinition, type Shape, shapeOf } from "../layout/shape.ts";
import { tickAt } from "../layout/timeline.ts";
import { damaged, type Stored } from "../records/record.ts";
import { list, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import { countersIn } from "./counters.ts";
import {
  conditionsOf,
  DEFAULT_MAX_RESERVE_MS,
  DEFAULT_TAKEOVER_MARGIN_MS,
  type Meta,
  marginOf,
  metaKey,
  parseMeta,
  readMeta,
} from "./meta.ts";
import { notInitialized, showInit } from "./missing.ts";
import { withStartWait } from "./start-wait.ts";
import { StoreClock } from "./store-clock.ts";
import { firstTerm, takeOver } from "./takeover.ts";

export interface Namespace {
  readonly meta: Stored<Meta>;
  readonly shape: Shape;
}

export interface NamespaceRequest {
  readonly namespace: string;
  /** The layout that the caller insists on, if any. */
  readonly shape: Shape | undefined;
  readonly create: boolean;
  /** Whether a namespace created here grants at once. */
  readonly neverUsed?: boolean | undefined;
  /** The reserve that a namespace created here must allow. */
  readonly reserveMs?: number | undefined;
}

/** The settings of a new namespace. */
export function defaultMeta({ definition, nodeCount }: Shape): Meta {
  const { leasable, backfill } = defaultRanges(nodeCount);
  const spare = defaultSpare(leasable);
  return {
    layout: definition,
    leasable,
    spare,
    backfill,
    floor: -1,
    spareFloor: -1,
    maxReserveMs: DEFAULT_MAX_RESERVE_MS,
    takeoverMarginMs: DEFAULT_TAKEOVER_MARGIN_MS,
  };
}

/** Reads a namespace, or creates it. Safe to race. @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `STORE_DAMAGED` */
export function* openNamespace(request: NamespaceRequest, runtime: Runtime): Steps<Namespace> {
  const { namespace, shape, create, neverUsed, reserveMs = 0 } = request;
  let meta = yield* readMeta(namespace);
  if (meta === undefined) {
    if (!create) throw yield* notInitialized(namespace, shape);
    const defaults = defaultMeta(shape ?? resolveLayout("default"));
    const maxReserveMs = Math.max(defaults.maxReserveMs, reserveMs);
    ({ meta } = yield* createNamespace(namespace, { ...defaults, maxReserveMs }, runtime, { neverUsed }));
  }
  return withLayout(namespace, meta, shape);
}

/** Pairs a `meta` record with its layout, which must be the one asked for, if any. @throws `LAYOUT_MISMATCH` */
export function withLayout(namespace: string, meta: Stored<Meta>, asked: Shape | undefined): Namespace {
  const shape = storedShape(namespace, meta.record);
  if (asked !== undefined && describe(asked) !== describe(shape)) {
    throw new GraupelError(
      "LAYOUT_MISMATCH",
      `Namespace "${namespace}" has the layout ${describe(shape)}, but this client asks for ${describe(asked)}. IDs of two layouts can collide: name no layout, or use another namespace for other data.`,
    );
  }
  return { meta, shape };
}

export interface Creation {
  /** Skips the start wait. Without it, the store may just have lost an older namespace of the same name. */
  readonly neverUsed?: boolean | undefined;
  /** Set for an operator, who may set up a namespace that has lost this record and kept others. That is a takeover. */
  readonly overRemains?: boolean | undefined;
}

/** Writes a namespace's first record. If another client's came first, that is the one returned. */
export function* createNamespace(
  namespace: string,
  settings: Meta,
  runtime: Runtime,
  { neverUsed, overRemains }: Creation = {},
): Steps<{ meta: Stored<Meta>; created: boolean }> {
  const [key, timeline] = [metaKey(namespace), storedShape(namespace, settings)];
  const remains = yield* list(`${namespace}/`);
  const hasRemains = remains.length > 0;
  const rival = hasRemains ? yield* readMeta(namespace) : undefined;
  if (rival !== undefined) return { meta: rival, created: false };
  if (hasRemains && !overRemains) {
    const remedy = `Restore the store from a backup, or run ${showInit(namespace, timeline)} with the settings that it had.`;
    throw damaged(key, "it is missing, though the namespace has other records", remedy);
  }

  const server = yield* new StoreClock(runtime).readTerm(undefined);
  const first = { ...settings, term: firstTerm(server, runtime.nonce()) };
  let meta = neverUsed ? first : withStartWait(first, server.nowMs, timeline);
  if (hasRemains) {
    const latestTick = tickAt(timeline, server.nowMs + marginOf(first));
    const counters = countersIn(remains.map(({ value }) => value));
    meta = takeOver({ ...first, counters }, { id: runtime.nonce(), latestTick, cause: "restore" }, timeline);
  }
  // This write may make the table, and with it the identity. The first `checkTerm` records that.
  const { guard, ...rest } = conditionsOf(meta, server);
  const conditions = () => ({ ...rest, guard: guard && { ...guard, identity: server.identity, start: server.start } });
  const outcome = yield* new Write(key, undefined, meta, { nonce: runtime.nonce, conditions }).send();
  if (outcome.acknowledged) return { meta: outcome.acknowledged, created: true };
  return { meta: parseMeta(key, outcome.found as string), created: false };
}

function storedShape(namespace: string, { layout, leasable, backfill }: Meta): Shape {
  try {
    const shape = shapeOf(layout as LayoutDefinition);
    if (Math.max(leasable.last, backfill?.last ?? 0) < shape.nodeCount) return shape;
  } catch (error) {
    throw damaged(metaKey(namespace), `its layout is not valid (${messageOf(error)})`);
  }
  throw damaged(metaKey(namespace), "it names nodes that its layout lacks");
}

function describe({ definition }: Shape): string {
  return JSON.stringify(definition);
}
