// Reading a namespace with its layout, and creating one.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf } from "../core/show.ts";
import { defaultRanges, defaultSpare } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import { type LayoutDefinition, type Shape, shapeOf } from "../layout/shape.ts";
import { damaged, type Stored } from "../records/record.ts";
import { list, type Steps, term } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import { DEFAULT_MAX_RESERVE_MS, type Meta, metaKey, notInitialized, parseMeta, readMeta, stamped } from "./meta.ts";
import { planFirstTerm } from "./takeover.ts";

export interface Namespace {
  readonly meta: Stored<Meta>;
  readonly shape: Shape;
}

export interface NamespaceRequest {
  readonly namespace: string;
  /** The layout that the caller insists on, if any. */
  readonly shape: Shape | undefined;
  readonly create: boolean;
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
  };
}

/** Reads a namespace, or creates it. Safe to race. @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `STORE_DAMAGED` */
export function* openNamespace(request: NamespaceRequest, runtime: Runtime): Steps<Namespace> {
  const { namespace, shape, create, reserveMs = 0 } = request;
  let meta = yield* readMeta(namespace);
  if (meta === undefined) {
    if (!create) throw notInitialized(namespace);
    const defaults = defaultMeta(shape ?? resolveLayout("default"));
    const maxReserveMs = Math.max(defaults.maxReserveMs, reserveMs);
    ({ meta } = yield* createNamespace(namespace, { ...defaults, maxReserveMs }, runtime));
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

/** Writes a namespace's first record. If another client's came first, that is the one returned. */
export function* createNamespace(
  namespace: string,
  settings: Meta,
  runtime: Runtime,
): Steps<{ meta: Stored<Meta>; created: boolean }> {
  if ((yield* list(`${namespace}/`)).length === 0) {
    const server = yield* term(undefined);
    const timeline = storedShape(namespace, settings);
    const meta = server ? planFirstTerm(settings, server, timeline, runtime.nonce) : settings;
    const nonce = runtime.nonce();
    const conditions = () => ({ guard: server && { term: server.id }, replicas: meta.replicas || undefined });
    const write = new Write(metaKey(namespace), undefined, stamped(meta, nonce), { nonce: () => nonce, conditions });
    const outcome = yield* write.send();
    if (outcome.acknowledged) return { meta: outcome.acknowledged, created: true };
    return { meta: parseMeta(metaKey(namespace), outcome.found as string), created: false };
  }
  const meta = yield* readMeta(namespace);
  if (meta === undefined) throw damaged(metaKey(namespace), "it is missing, though the namespace has other records");
  return { meta, created: false };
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
