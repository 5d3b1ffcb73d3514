// A namespace's `meta` record, as those who know about layouts see it.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf } from "../core/show.ts";
import { defaultRanges } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import { type LayoutDefinition, type Shape, shapeOf } from "../layout/shape.ts";
import { damaged, type Stored } from "../records/record.ts";
import { list, type Steps, syncCallsOf } from "../records/steps.ts";
import { prepareWrite, send } from "../records/write.ts";
import type { Store } from "../stores/contract.ts";
import { DEFAULT_MAX_RESERVE_MS, type Meta, metaKey, notInitialized, readMeta } from "./meta.ts";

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
  return { layout: definition, ...defaultRanges(nodeCount), floor: -1, maxReserveMs: DEFAULT_MAX_RESERVE_MS };
}

/** Resolves a `create` option. On a network store an absent namespace may mean a flushed one, so there it is opt-in. */
export function mayCreate(create: boolean | undefined, store: Store): boolean {
  return create ?? syncCallsOf(store) !== undefined;
}

/** Reads a namespace, or creates it. Safe to race. @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `STORE_DAMAGED` */
export function* openNamespace(request: NamespaceRequest, runtime: Runtime): Steps<Namespace> {
  const { namespace } = request;
  const meta = (yield* readMeta(namespace)) ?? (yield* create(request, runtime));
  const shape = storedShape(namespace, meta.record);
  if (request.shape !== undefined && describe(request.shape) !== describe(shape)) {
    throw new GraupelError(
      "LAYOUT_MISMATCH",
      `Namespace "${namespace}" has the layout ${describe(shape)}, but this client asks for ${describe(request.shape)}. IDs of two layouts can collide: name no layout, or use another namespace for other data.`,
    );
  }
  return { meta, shape };
}

function* create({ namespace, shape, create, reserveMs = 0 }: NamespaceRequest, runtime: Runtime): Steps<Stored<Meta>> {
  if (!create) throw notInitialized(namespace);
  if ((yield* list(`${namespace}/`)).length === 0) {
    const defaults = defaultMeta(shape ?? resolveLayout("default"));
    const meta = { ...defaults, maxReserveMs: Math.max(defaults.maxReserveMs, reserveMs) };
    const write = prepareWrite(metaKey(namespace), undefined, meta, runtime);
    if ((yield* send(write)).ours) return write.next;
  }
  const rivals = yield* readMeta(namespace);
  if (rivals === undefined) throw damaged(metaKey(namespace), "it is missing, though the namespace has other records");
  return rivals;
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
